// SPDX-License-Identifier: BSD-2-Clause
/*
 * What an IA keeps so that its peers can map its registered memory: a descriptor for each file, and
 * a word that shows whether this process still runs. All under the IA's lock.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "dapl/soft/shm/channel.h"
#include "dat/common/compat.h"

enum {
	/* The rest of ulimit -n is left to the program and its connections. */
	SHARE_OF_DESCRIPTORS = 16
};

struct held_file {
	struct list link;
	struct file_id id;
	int fd;
	unsigned risks, users;
};

/*
 * A file outlives the process that registered it, and a store to it cannot fail. So the IA's thread
 * holds a word as a robust futex, which shows the peers that it lives.
 */
static bool prepare_presence(struct soft_ia *sia)
{
	struct presence *presence = &sia->shm.presence;
	int fd;

	if (presence->word)
		return true;
	presence->word = sealed_create("presence of dapple", sizeof(*presence->word), &fd);
	if (!presence->word)
		return false;
	presence->source = (struct source){ SOURCE_DESCRIPTOR, fd, 0, file_id_of(fd) };
	thread_hold_word(&sia->ia, presence->word);
	return true;
}

static struct held_file *held_file_with(const struct shm_ia *shm, struct file_id id)
{
	list_for_each(struct held_file, file, &shm->files, link)
		if (file_ids_match(file->id, id))
			return file;
	return NULL;
}

static struct held_file *hold_file(struct shm_ia *shm, struct file_id id, int fd, unsigned risks)
{
	struct rlimit limit;
	struct held_file *file =
		fd < 0 || getrlimit(RLIMIT_NOFILE, &limit) ||
				shm->file_count >= limit.rlim_cur / SHARE_OF_DESCRIPTORS
			? NULL
			: malloc(sizeof(*file));

	if (!file) {
		fd_close(&fd);
		return NULL;
	}
	*file = (struct held_file){ .id = id, .fd = fd, .risks = risks };
	list_append(&shm->files, &file->link);
	shm->file_count++;
	return file;
}

unsigned shm_offer(struct soft_ia *sia, struct region *region, const struct origin *origin)
{
	const bool is_wanted = origin->source.kind && (region->rights & PRIVILEGES_REMOTE) &&
			       shm_grants_keys(sia) && prepare_presence(sia);
	unsigned risks = origin->risks;

	if (origin->source.kind != SOURCE_DESCRIPTOR) {
		if (is_wanted)
			region->source = origin->source;
		return risks;
	}

	struct held_file *file = held_file_with(&sia->shm, origin->source.id);
	int fd = file ? -1 : file_find(origin->source.id, origin->path, &risks);

	/* The file may have grown since it was found. */
	if (file)
		risks = file->risks | (file_risks(file->fd) & RISK_HOLES);
	else if (is_wanted)
		file = hold_file(&sia->shm, origin->source.id, fd, risks);
	else
		fd_close(&fd);
	if (file && is_wanted) {
		file->users++;
		region->source = origin->source;
		region->source.number = file->fd;
	}
	return risks;
}

void shm_end_offer(struct soft_ia *sia, const struct region *region)
{
	struct held_file *file = region->source.kind == SOURCE_DESCRIPTOR
					 ? held_file_with(&sia->shm, region->source.id)
					 : NULL;

	if (!file || --file->users)
		return;
	list_remove(&file->link);
	sia->shm.file_count--;
	fd_close(&file->fd);
	free(file);
}

void sources_fini(struct soft_ia *sia)
{
	struct presence *presence = &sia->shm.presence;

	if (!presence->word)
		return;
	munmap((void *)presence->word, sizeof(*presence->word));
	fd_close(&presence->source.number);
}
