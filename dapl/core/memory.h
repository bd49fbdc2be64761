/* SPDX-License-Identifier: BSD-2-Clause */
/* Protection zones and the memory regions in them. */
#ifndef DAPL_CORE_MEMORY_H
#define DAPL_CORE_MEMORY_H

#include <dat2/udat.h>
#include <dat2/dat_ib_extensions.h>

#include "dapl/core/ia.h"

#define PRIVILEGE_ATOMIC ((unsigned)DAT_IB_MEM_PRIV_REMOTE_ATOMIC)
#define PRIVILEGES_REMOTE_MODIFY (DAT_MEM_PRIV_REMOTE_WRITE_FLAG | PRIVILEGE_ATOMIC)
#define PRIVILEGES_REMOTE (DAT_MEM_PRIV_REMOTE_READ_FLAG | PRIVILEGES_REMOTE_MODIFY)
#define PRIVILEGES_ALL (DAT_MEM_PRIV_ALL_FLAG | PRIVILEGE_ATOMIC)

struct pz {
	struct object obj;
	unsigned users; /* under the IA's lock */
};

struct lmr {
	struct object obj;
	struct pz *pz;
	char *memory;
	uint64_t length;
	uint64_t base;	     /* the address that triplets give for memory[0] */
	unsigned privileges; /* as asked for; any remote change implies local write */
	uint32_t local_key, remote_key;
	DAT_MEM_TYPE type;
	DAT_VA_TYPE va_type;
	DAT_REGION_DESCRIPTION region;
	atomic_uint bound_rmrs;
};

/* A part of an LMR that an RMR opens to peers. */
struct window {
	struct lmr *lmr;  /* NULL when unbound */
	uint64_t address; /* as the LMR counts */
	uint32_t length;
	unsigned privileges;
	DAT_VA_TYPE va_type;
	uint32_t key;
	struct ep *ep; /* the only way in, for an RMR scoped to an EP */
};

struct rmr {
	struct object obj;
	struct pz *pz;
	DAT_RMR_SCOPE scope;
	/* Under ia->rmr_lock. */
	struct window window;
	struct list bound;
	/* Under the IA's lock: on the list of the EP that the transport may still tie it to. */
	struct list scoped;
};

static inline bool range_within(uint64_t address, uint64_t length, uint64_t base, uint64_t size)
{
	return address - base <= size && length <= size - (address - base);
}

static inline bool lmr_is_writable(const struct lmr *lmr)
{
	return lmr->privileges & (DAT_MEM_PRIV_LOCAL_WRITE_FLAG | PRIVILEGES_REMOTE_MODIFY);
}

static inline char *window_memory(const struct window *window)
{
	return window->lmr->memory + (window->address - window->lmr->base);
}

/* The address that peers give for the window's first byte. */
static inline uint64_t window_base(const struct window *window)
{
	return window->va_type == DAT_VA_TYPE_ZB ? 0 : window->address;
}

void pz_destroy(struct pz *pz);
DAT_RETURN lmr_destroy(struct lmr *lmr);
void rmr_destroy(struct rmr *rmr);

/* These search all of the IA's LMRs: not for a data path. */
struct lmr *lmr_by_key(const struct ia *ia, uint32_t local_key);
const struct lmr *lmr_holding(const struct ia *ia, const DAT_LMR_TRIPLET *segment);

struct window rmr_window(const struct rmr *rmr);
/* Unbinds the RMR and kills its key. */
void rmr_revoke(struct rmr *rmr);
/* Revokes the binding with this key, if there still is one. */
void rmr_revoke_key(struct ia *ia, uint32_t key);
/* Under any lock: notes that a peer has invalidated the key. */
void rmr_note_invalidated(struct ia *ia, uint32_t key);
/* Under any lock: copies the window that has this key, if there is one. */
bool rmr_find_window(struct ia *ia, uint32_t key, struct window *out);

#endif
