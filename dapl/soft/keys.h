/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keys, and the memory that each opens. A key is random, and is looked up again at every access,
 * so that it is dead as soon as it leaves the IA's table and the caches of the engines that used
 * it.
 */
#ifndef DAPL_SOFT_KEYS_H
#define DAPL_SOFT_KEYS_H

#include "dapl/core/ep.h"
#include "dapl/os/backing.h"
#include "dapl/os/files.h"
#include "dat/common/tsan.h"

/* Beside the privileges: the key is an LMR's, and so may stand in a triplet. */
#define RIGHT_LOCAL 0x10000U
#define RIGHTS_LOCAL_WRITE (RIGHT_LOCAL | DAT_MEM_PRIV_LOCAL_WRITE_FLAG)

struct region {
	uint32_t key; /* 0 while it is in no table */
	unsigned rights;
	const struct pz *pz;
	uint64_t base, length;
	char *memory;
	struct backing *backing; /* its LMR's */
	const struct ep *ep;	 /* the only way in, if not NULL */
	bool invalidated;	 /* by a send on that EP, and under its lock */

	uint32_t caches;       /* the set of those that may have it, under the table's lock */
	struct list exposures; /* see shm/exposure.c */
	struct source source;  /* for a peer that would map it */
};

/* Changed under the IA's lock and its own, and read under either. */
struct keys {
	struct lock lock;
	struct region **slots; /* by a key's low bits; no two keys share one */
	uint32_t mask, count;
	uint32_t random_left;
	uint32_t random[32];
};

/* An engine's, under its lock. Only the first use of a key goes to the table. */
struct key_cache {
	struct region **slots;
	uint32_t mask;
	unsigned number;
	struct keys *keys;
	struct region *first_slot;
	struct run runs[16]; /* by key */
};

/* Why an access is refused. */
enum denial {
	DENIAL_NONE,
	DENIAL_KEY,
	DENIAL_ZONE,
	DENIAL_RIGHTS,
	DENIAL_BOUNDS,
};

bool keys_init(struct keys *keys);
void keys_fini(struct keys *keys);
/* Gives the region a key. Returns 0 or an errno. */
int keys_add(struct keys *keys, struct region *region);
/* Returns the set of caches that must still forget it. The second call undoes the first. */
uint32_t keys_remove(struct keys *keys, const struct region *region);
void keys_restore(struct keys *keys, struct region *region);

void key_cache_init(struct key_cache *cache, struct keys *keys, unsigned number);
void key_cache_fini(struct key_cache *cache);
struct region *key_cache_fill(struct key_cache *cache, uint32_t key) COLD;
void key_cache_forget(struct key_cache *cache, const struct region *region);

static ALWAYS_INLINE struct region *keys_find(struct key_cache *cache, uint32_t key)
{
	struct region *region = cache->slots[key & cache->mask];

	return likely(region && region->key == key) ? region : key_cache_fill(cache, key);
}

static ALWAYS_INLINE enum denial region_check(const struct region *region, const struct pz *pz,
					      unsigned rights, uint64_t address, uint64_t length)
{
	if (unlikely(!region))
		return DENIAL_KEY;
	if (unlikely(region->pz != pz))
		return DENIAL_ZONE;
	if (unlikely(~region->rights & rights))
		return DENIAL_RIGHTS;
	return likely(range_within(address, length, region->base, region->length)) ? DENIAL_NONE
										   : DENIAL_BOUNDS;
}

/* For the peer of an EP. */
static inline enum denial region_check_remote(const struct region *region, const struct ep *ep,
					      unsigned rights, uint64_t address, uint64_t length)
{
	if (region && region->ep && (region->ep != ep || region->invalidated))
		return region->ep != ep ? DENIAL_ZONE : DENIAL_KEY;
	return region_check(region, ep->pz, rights, address, length);
}

static ALWAYS_INLINE char *region_at(const struct region *region, uint64_t address)
{
	/* The consumer may have told its peer, by a way of its own, that the memory is ready. */
	tsan_acquire(region->memory);
	return region->memory + (address - region->base);
}

static ALWAYS_INLINE struct run *region_run(struct key_cache *cache, const struct region *region)
{
	return &cache->runs[region->key % ARRAY_SIZE(cache->runs)];
}

static ALWAYS_INLINE bool region_is_backed(struct key_cache *cache, const struct region *region,
					   char *memory, uint32_t length, bool for_writing)
{
	return backing_holds(region->backing, region_run(cache, region), memory, length,
			     for_writing);
}

/* The region of one of the consumer's own segments, or NULL if it may not be used so. */
static ALWAYS_INLINE struct region *segment_region(struct key_cache *keys, const struct pz *pz,
						   unsigned rights, const DAT_LMR_TRIPLET *segment)
{
	struct region *region = keys_find(keys, segment->lmr_context);

	return region_check(region, pz, rights, segment->virtual_address, segment->segment_length)
		       ? NULL
		       : region;
}

/* Where such a segment is, or NULL. So many of its first bytes are about to be touched. */
static ALWAYS_INLINE char *segment_memory(struct key_cache *keys, const struct pz *pz,
					  unsigned rights, const DAT_LMR_TRIPLET *segment,
					  uint32_t length)
{
	const struct region *region = segment_region(keys, pz, rights, segment);

	if (unlikely(!region))
		return NULL;

	char *memory = region_at(region, segment->virtual_address);

	return region_is_backed(keys, region, memory, length,
				rights & DAT_MEM_PRIV_LOCAL_WRITE_FLAG)
		       ? memory
		       : NULL;
}

#endif
