// SPDX-License-Identifier: BSD-2-Clause
#include "dat/search.h"

#include <stdarg.h>
#include <stdio.h>

#include "dat/common/log.h"

#define NOT_FOUND(subtype) DAT_ERROR(DAT_PROVIDER_NOT_FOUND, subtype)

static PRINTF_LIKE(2, 3) void explain(struct search *search, const char *format, ...)
{
	static const char cut[] = "...";
	const size_t room = sizeof(search->reasons) - search->length;
	va_list args;

	va_start(args, format);
	const size_t length =
		(size_t)vsnprintf(search->reasons + search->length, room, format, args);
	va_end(args);

	search->length += MIN(length, room - 1);
	if (length >= room)
		memcpy(search->reasons + sizeof(search->reasons) - sizeof(cut), cut, sizeof(cut));
}

static void begin_reason(struct search *search, const struct registry *registry,
			 const struct conf_entry *entry)
{
	if (search->length)
		explain(search, "; ");
	if (entry)
		explain(search, "%s:%u: ", registry->path, entry->line);
}

static void note_status(struct search *search, DAT_RETURN status)
{
	if (!search->status)
		search->status = status;
}

/* Thread safety is settled later, since it can depend on the library. */
static enum match match(const DAT_PROVIDER_INFO *wanted, const DAT_PROVIDER_INFO *offered)
{
	if (strcmp(wanted->ia_name, offered->ia_name) != 0 ||
	    wanted->dapl_version_major != DAT_VERSION_MAJOR ||
	    offered->dapl_version_major != DAT_VERSION_MAJOR ||
	    wanted->dapl_version_minor > offered->dapl_version_minor)
		return MATCH_NONE;
	if (wanted->dapl_version_minor == offered->dapl_version_minor &&
	    !wanted->is_thread_safe == !offered->is_thread_safe)
		return MATCH_EXACT;
	return MATCH_COMPATIBLE;
}

static bool is_safe_enough(const struct search *search, const DAT_PROVIDER_INFO *offered,
			   const struct library *library)
{
	return !search->wanted.is_thread_safe || offered->is_thread_safe || library->is_ours;
}

static struct registration *find_unasked(const struct search *search,
					 const struct registry *registry)
{
	for (struct registration *at = registry->registrations; at; at = at->next)
		if (!at->entry && match(&search->wanted, &at->info) == search->round &&
		    is_safe_enough(search, &at->info, &at->library))
			return at;
	return NULL;
}

static struct registration *start_entry(struct search *search, const struct registry *registry,
					const struct conf_entry *entry)
{
	const DAT_PROVIDER_INFO info = entry_info(entry);
	struct registration *registration = registry_find(&info);
	struct library library;

	/* Of repeated entries only one can be registered, and it serves until it is closed. */
	if (registration && registration->entry != entry)
		return NULL;

	const char *problem = library_load(&library, entry->library);

	if (problem) {
		begin_reason(search, registry, entry);
		explain(search, "cannot load %.300s (%s)", entry->library, problem);
		note_status(search, NOT_FOUND(DAT_NAME_NOT_REGISTERED));
		return NULL;
	}
	if (!is_safe_enough(search, &info, &library)) {
		begin_reason(search, registry, entry);
		explain(search, "the entry is nonthreadsafe, and the program needs threadsafe");
		note_status(search, NOT_FOUND(DAT_THREAD_SAFETY_NOT_FOUND));
		return NULL;
	}
	/* Loading alone may have registered it. */
	if (library.init && !registry_find(&info))
		library_init(&library, &info, entry->parameters);
	registration = registry_find(&info);
	if (!registration) {
		begin_reason(search, registry, entry);
		if (library.init)
			explain(search, "%s does not accept the entry, with parameters \"%.300s\"",
				entry->library, entry->parameters);
		else
			explain(search, "%s is not a DAT provider: it has no %s", entry->library,
				DAT_PROVIDER_INIT_FUNC_STR);
		note_status(search, NOT_FOUND(DAT_NAME_NOT_REGISTERED));
		return NULL;
	}
	if (!registration->entry) {
		registration->library = library;
		registration->entry = entry;
	}
	return registration;
}

static struct registration *next_in_round(struct search *search, const struct registry *registry)
{
	struct registration *found = search->tried_unasked ? NULL : find_unasked(search, registry);

	search->tried_unasked = true;
	while (!found && search->next_entry < registry->conf.count) {
		const struct conf_entry *entry = &registry->conf.entries[search->next_entry++];
		const DAT_PROVIDER_INFO info = entry_info(entry);

		if (entry->usable && match(&search->wanted, &info) == search->round)
			found = start_entry(search, registry, entry);
	}
	return found;
}

struct registration *search_next(struct search *search, const struct registry *registry)
{
	for (; search->round != MATCH_NONE; search->round++) {
		struct registration *found = next_in_round(search, registry);

		if (found) {
			found->users++;
			return found;
		}
		search->tried_unasked = false;
		search->next_entry = 0;
	}
	return NULL;
}

void search_reject(struct search *search, const struct registry *registry,
		   struct registration *candidate, DAT_RETURN status)
{
	const struct conf_entry *entry = candidate->entry;
	const char *type, *subtype;

	/* What a provider said tells more than that another could not be loaded. */
	if (!search->provider_failed)
		search->status = status;
	search->provider_failed = true;

	if (!candidate->library.is_ours) {
		dat_strerror(status, &type, &subtype);
		begin_reason(search, registry, entry);
		if (entry)
			explain(search, "%s, with parameters \"%.300s\",", entry->library,
				entry->parameters);
		else
			explain(search, "its provider");
		explain(search, " gives %s%s%s", type, *subtype ? " " : "", subtype);
	}
	registry_release(candidate);
}

/* Explains why an IA of the right name was no candidate. */
static void explain_mismatch(void *context, const DAT_PROVIDER_INFO *offered)
{
	struct search *search = context;
	const DAT_PROVIDER_INFO *wanted = &search->wanted;

	if (strcmp(wanted->ia_name, offered->ia_name) != 0)
		return;
	if (search->length)
		explain(search, "; ");
	if (match(wanted, offered) != MATCH_NONE) {
		explain(search, "it is nonthreadsafe, and the program needs threadsafe");
		search->status = NOT_FOUND(DAT_THREAD_SAFETY_NOT_FOUND);
		return;
	}
	explain(search, "it has API version %u.%u, and the program needs %u.%u",
		offered->dapl_version_major, offered->dapl_version_minor,
		wanted->dapl_version_major, wanted->dapl_version_minor);
	if (wanted->dapl_version_major != DAT_VERSION_MAJOR)
		explain(search, ", which libdat2 does not serve");
	if (wanted->dapl_version_major == DAT_VERSION_MAJOR &&
	    offered->dapl_version_major == DAT_VERSION_MAJOR)
		search->status = NOT_FOUND(DAT_MINOR_NOT_FOUND);
	else
		note_status(search, NOT_FOUND(DAT_MAJOR_NOT_FOUND));
}

static void explain_name(void *context, const DAT_PROVIDER_INFO *offered)
{
	explain(context, " %s", offered->ia_name);
}

static void explain_unknown_name(struct search *search, const struct registry *registry)
{
	if (!registry->path) {
		explain(search, "%s", registry->problem);
		return;
	}
	for (size_t i = 0; i < registry->conf.count; i++) {
		const struct conf_entry *entry = &registry->conf.entries[i];

		if (!strcmp(entry->name, search->wanted.ia_name)) {
			begin_reason(search, registry, entry);
			explain(search,
				"the entry is nondefault or for the kernel, and so is not used");
			return;
		}
	}
	explain(search, "no such name in %s, which has:", registry->path);

	const size_t before_names = search->length;

	registry_for_each_listed(explain_name, search);
	if (search->length == before_names)
		explain(search, " no entries");
}

DAT_RETURN search_fail(struct search *search, const struct registry *registry)
{
	if (!search->status) {
		registry_for_each_listed(explain_mismatch, search);
		if (search->status && registry->path)
			explain(search, " (see %s)", registry->path);
	}
	if (!search->status) {
		explain_unknown_name(search, registry);
		search->status = NOT_FOUND(DAT_NAME_NOT_REGISTERED);
	}
	/* Not rate-limited: programs try dozens of entries in turn, and each has its own reason. */
	if (search->length)
		log_print(NULL, LOG_LEVEL_ERROR, "cannot open IA \"%s\": %s",
			  search->wanted.ia_name, search->reasons);
	return search->status;
}
