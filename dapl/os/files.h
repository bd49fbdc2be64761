/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding the file behind a mapping again, and naming it to another process of this user. */
#ifndef DAPL_OS_FILES_H
#define DAPL_OS_FILES_H

#include <stdbool.h>
#include <stdint.h>

struct file_id {
	uint64_t device, inode;
};

enum source_kind {
	SOURCE_NONE,
	SOURCE_DESCRIPTOR, /* its number in the process that names it */
	SOURCE_SYSTEM_V,   /* its number in the IPC namespace that has that id */
};

/* Where shared memory begins. Two processes read this, so its layout is fixed. */
struct source {
	uint32_t kind;
	int32_t number;
	uint64_t offset;
	struct file_id id;
};

static inline bool file_ids_match(struct file_id one, struct file_id other)
{
	return one.device == other.device && one.inode == other.inode;
}

/* Of an open regular file, without a word to a file server. Anything else gives inode 0. */
struct file_id file_id_of(int fd);
struct file_id ipc_namespace_id(void);
/*
 * Opens the file by its path or else by a descriptor that the program has, and sets *risks to
 * its enum risk. Returns an owned descriptor, or -1. That is for O_PATH, since closing any other
 * kind would release the program's record locks on the file.
 */
int file_find(struct file_id id, const char *path, unsigned *risks);

#endif
