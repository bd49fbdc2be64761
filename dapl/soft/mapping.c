// SPDX-License-Identifier: BSD-2-Clause
/*
 * Whether memory is there to be registered. A device finds that out by pinning it. Unchecked, a
 * peer's write to a read-only page, or past the end of a file, would be a crash.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/os/maps.h"
#include "dapl/soft/soft.h"

/* Up to here, faulting the pages in is quicker than reading the whole list of mappings. */
#define POPULATE_MAX ((uint64_t)256 << 10)
#define SMALLEST_PAGE 4096
#define PAGE_OF_FILE_OR_SHARED (UINT64_C(1) << 61)

#define SYSTEM_V "/SYSV"

#define NOT_MAPPED "not mapped"
#define NOT_BACKED "past the end of their file, or on a disk that is full"

void address_space_open(struct address_space *space)
{
	space->maps = mappings_open();
	space->page_map =
		space->maps < 0 ? OWN_NEW_FD(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)) : -1;
}

void address_space_close(struct address_space *space)
{
	fd_close(&space->maps);
	fd_close(&space->page_map);
}

/* For a few pages, all present. */
static bool is_private_memory(int page_map, const char *memory, uint64_t length)
{
	const size_t page = (size_t)getpagesize(), first = (uintptr_t)memory / page;
	const size_t count = ((uintptr_t)memory + length - 1) / page - first + 1;
	uint64_t entries[POPULATE_MAX / SMALLEST_PAGE + 1], flags = 0;

	if (pread(page_map, entries, count * sizeof(*entries), (off_t)(first * sizeof(*entries))) !=
	    (ssize_t)(count * sizeof(*entries)))
		return false;
	for (size_t i = 0; i < count; i++)
		flags |= entries[i];
	return !(flags & PAGE_OF_FILE_OR_SHARED);
}

struct survey {
	uintptr_t start, next, end;
	bool for_writing;
	const char *trouble;
	struct origin *origin;
};

/* The kernel lists these as files, but they cannot shrink and have no disk. */
static bool is_anonymous(const struct mapping *mapping)
{
	static const char *const names[] = { "/dev/zero", SYSTEM_V, "/anon_hugepage" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strncmp(mapping->name, names[i], strlen(names[i])))
			return true;
	return !mapping->file.inode;
}

static struct source source_at(const struct mapping *mapping, uintptr_t address)
{
	struct source source = { .offset = mapping->offset + (address - mapping->start) };

	if (mapping->shared && !strncmp(mapping->name, SYSTEM_V, strlen(SYSTEM_V)) &&
	    strstr(mapping->name, " (deleted)")) {
		source.kind = SOURCE_SYSTEM_V;
		source.number = (int32_t)mapping->file.inode;
		source.id = ipc_namespace_id();
	} else if (mapping->shared && !is_anonymous(mapping)) {
		source.kind = SOURCE_DESCRIPTOR;
		source.id = mapping->file;
	}
	return source;
}

static void note_origin(struct survey *survey, const struct mapping *mapping)
{
	const struct source source = source_at(mapping, survey->next);
	struct origin *origin = survey->origin;

	if (source.kind == SOURCE_DESCRIPTOR)
		origin->risks = RISK_DISK;
	if (survey->next == survey->start) {
		origin->source = source;
		if (source.kind == SOURCE_DESCRIPTOR)
			snprintf(origin->path, sizeof(origin->path), "%s", mapping->name);
	} else if (source.kind != origin->source.kind || source.number != origin->source.number ||
		   !file_ids_match(source.id, origin->source.id) ||
		   source.offset != origin->source.offset + (survey->next - survey->start)) {
		origin->source.kind = SOURCE_NONE;
	}
}

static bool check_mapping(const struct mapping *mapping, void *context)
{
	struct survey *survey = context;
	char *last_byte = (char *)MIN(mapping->end, survey->end) - 1;

	if (mapping->end <= survey->next)
		return true;
	if (mapping->start > survey->next)
		survey->trouble = NOT_MAPPED;
	else if (!mapping->readable && !mapping->writable)
		survey->trouble = "not readable";
	else if (survey->for_writing && !mapping->writable)
		survey->trouble = "read-only; ask for no write privilege";
	else if (mapping->file.inode && !memory_is_backed(last_byte, 1, false))
		survey->trouble = NOT_BACKED;
	note_origin(survey, mapping);
	survey->next = mapping->end;
	return !survey->trouble && survey->next < survey->end;
}

static bool is_mapped(char *memory, uint64_t length)
{
	const size_t lead = (uintptr_t)memory % (size_t)getpagesize();

	return !syscall(SYS_msync, memory - lead, lead + length, MS_ASYNC) || errno != ENOMEM;
}

const char *mapping_check(const struct address_space *space, char *memory, uint64_t length,
			  bool for_writing, struct origin *out)
{
	const int error = space->maps < 0 && length <= POPULATE_MAX
				  ? memory_populate(memory, length, for_writing)
				  : EINVAL;
	const uintptr_t start = (uintptr_t)memory;
	struct survey survey = { start, start, start + length, for_writing, NULL, out };

	out->risks = 0;
	out->source.kind = SOURCE_NONE;
	if (!error && is_private_memory(space->page_map, memory, length))
		return NULL;
	if (!mappings_visit_from(space->maps, start, check_mapping, &survey) &&
	    !mappings_visit(check_mapping, &survey) && is_mapped(memory, length)) {
		survey.next = survey.end;
		out->risks = RISK_DISK;
		out->source.kind = SOURCE_NONE;
	}
	if (survey.trouble)
		return survey.trouble;
	if (survey.next < survey.end)
		return NOT_MAPPED;
	return error == EFAULT ? NOT_BACKED : NULL;
}
