// SPDX-License-Identifier: BSD-2-Clause
#include "dat/registry.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "dat/common/compat.h"
#include "dat/common/log.h"
#include "dat/ia_number.h"

/* Its holder may take it again. Only glibc has an initializer for such a mutex. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(void *) lock_holder;

/* Under the lock, and never freed: other threads may still be calling while the process exits. */
static struct registry registry;
static unsigned lock_depth;
static int saved_cancel_state;

struct registry *registry_lock(void)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (lock_holder != this_thread()) {
		pthread_mutex_lock(&lock);
		lock_holder = this_thread();
		saved_cancel_state = cancel_state;
	}
	lock_depth++;
	return &registry;
}

void registry_unlock(void)
{
	const int cancel_state = saved_cancel_state;

	if (--lock_depth)
		return;
	lock_holder = NULL;
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancel_state, NULL);
}

/*
 * Taking the lock before a fork could deadlock with a provider's own fork handlers. Instead every
 * change is published by one last store, so the child finds the state whole and only needs a new
 * lock.
 */
static void renew_lock(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	lock_holder = NULL;
	lock_depth = 0;
}

static __attribute__((constructor)) void watch_for_forks(void)
{
	pthread_atfork(NULL, NULL, renew_lock);
}

static void report_broken_line(void *path, unsigned line, const char *problem)
{
	if (log_enabled(LOG_LEVEL_WARN))
		log_print(NULL, LOG_LEVEL_WARN, "%s:%u: line ignored: %s", (const char *)path, line,
			  problem);
}

void registry_read_conf(void)
{
	if (registry.path)
		return;

	const char *found = conf_find();

	if (!found) {
		snprintf(registry.problem, sizeof(registry.problem),
			 "there is no %s, and DAT_OVERRIDE names no other file", conf_search_path);
		return;
	}

	char *path = strdup(found);
	const int error = path ? conf_read(&registry.conf, path, report_broken_line, path) : ENOMEM;

	if (error) {
		snprintf(registry.problem, sizeof(registry.problem), "cannot read %.300s%s: %s",
			 found,
			 found == secure_getenv("DAT_OVERRIDE") ? " (from DAT_OVERRIDE)" : "",
			 strerror(error));
		free(path);
		return;
	}
	log_debug("read %zu entries from %s", registry.conf.count, path);
	atomic_thread_fence(memory_order_release); /* see renew_lock() */
	registry.path = path;
}

DAT_PROVIDER_INFO entry_info(const struct conf_entry *entry)
{
	DAT_PROVIDER_INFO info = {
		.dapl_version_major = entry->major,
		.dapl_version_minor = entry->minor,
		.is_thread_safe = entry->thread_safe ? DAT_TRUE : DAT_FALSE,
	};

	memcpy(info.ia_name, entry->name, strlen(entry->name));
	return info;
}

static bool same_info(const DAT_PROVIDER_INFO *a, const DAT_PROVIDER_INFO *b)
{
	return a->dapl_version_major == b->dapl_version_major &&
	       a->dapl_version_minor == b->dapl_version_minor &&
	       !a->is_thread_safe == !b->is_thread_safe && !strcmp(a->ia_name, b->ia_name);
}

/* Returns the link to info's registration, or else the empty link at the end of the list. */
static _Atomic(struct registration *) *find_link(const DAT_PROVIDER_INFO *info)
{
	_Atomic(struct registration *) *link = &registry.registrations;

	for (struct registration *at; (at = *link) && !same_info(&at->info, info);)
		link = &at->next;
	return link;
}

struct registration *registry_find(const DAT_PROVIDER_INFO *info)
{
	return *find_link(info);
}

void registry_release(struct registration *registration)
{
	if (--registration->users || !registration->library.fini)
		return;

	const DAT_PROVIDER_INFO info = registration->info; /* fini frees the registration */

	registration->library.fini(&info);
}

static DAT_RETURN add_provider(const DAT_PROVIDER *provider, const DAT_PROVIDER_INFO *info)
{
	_Atomic(struct registration *) *link = find_link(info);

	if (*link)
		return DAT_ERROR(DAT_PROVIDER_ALREADY_REGISTERED, DAT_NO_SUBTYPE);

	struct registration *registration = calloc(1, sizeof(*registration));

	if (!registration)
		return DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);
	registration->provider = provider;
	registration->info = *info;
	*link = registration;
	return DAT_SUCCESS;
}

static DAT_RETURN remove_provider(const DAT_PROVIDER *provider, const DAT_PROVIDER_INFO *info)
{
	_Atomic(struct registration *) *link = find_link(info);
	struct registration *registration = *link;

	if (!registration || registration->provider != provider)
		return DAT_ERROR(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED);
	if (registration->users)
		return DAT_ERROR(DAT_PROVIDER_IN_USE, DAT_NO_SUBTYPE);
	*link = registration->next;
	free(registration);
	return DAT_SUCCESS;
}

static DAT_RETURN change_providers(DAT_RETURN (*change)(const DAT_PROVIDER *,
							const DAT_PROVIDER_INFO *),
				   const DAT_PROVIDER *provider, const DAT_PROVIDER_INFO *info)
{
	if (!provider)
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG1);
	if (!info || !is_ia_name(info->ia_name))
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2);
	registry_lock();

	const DAT_RETURN ret = change(provider, info);

	registry_unlock();
	return ret;
}

EXPORT DAT_RETURN dat_registry_add_provider(const DAT_PROVIDER *provider,
					    const DAT_PROVIDER_INFO *info)
{
	return change_providers(add_provider, provider, info);
}

EXPORT DAT_RETURN dat_registry_remove_provider(const DAT_PROVIDER *provider,
					       const DAT_PROVIDER_INFO *info)
{
	return change_providers(remove_provider, provider, info);
}

static bool conf_lists(const DAT_PROVIDER_INFO *info)
{
	for (size_t i = 0; i < registry.conf.count; i++) {
		const DAT_PROVIDER_INFO listed = entry_info(&registry.conf.entries[i]);

		if (registry.conf.entries[i].listed && same_info(&listed, info))
			return true;
	}
	return false;
}

void registry_for_each_listed(void (*visit)(void *context, const DAT_PROVIDER_INFO *info),
			      void *context)
{
	for (size_t i = 0; i < registry.conf.count; i++) {
		const DAT_PROVIDER_INFO info = entry_info(&registry.conf.entries[i]);

		if (registry.conf.entries[i].listed)
			visit(context, &info);
	}
	for (const struct registration *at = registry.registrations; at; at = at->next)
		if (!conf_lists(&at->info))
			visit(context, &at->info);
}

struct listing {
	DAT_PROVIDER_INFO **list;
	DAT_COUNT room;
	DAT_COUNT total;
	bool has_hole;
};

static void add_to_listing(void *context, const DAT_PROVIDER_INFO *info)
{
	struct listing *listing = context;
	const DAT_COUNT index = listing->total++;

	if (index >= listing->room)
		return;
	if (listing->list[index])
		*listing->list[index] = *info;
	else
		listing->has_hole = true;
}

EXPORT DAT_RETURN dat_registry_list_providers(DAT_COUNT max_to_return, DAT_COUNT *entries_returned,
					      DAT_PROVIDER_INFO *list[])
{
	struct listing listing = { .list = list, .room = list ? max_to_return : 0 };

	if (!entries_returned)
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2);
	registry_lock();
	registry_read_conf();
	registry_for_each_listed(add_to_listing, &listing);
	if (!registry.path && !listing.total)
		log_error("no IAs to list: %s", registry.problem);
	registry_unlock();

	/* Programs make this call fail on purpose, to learn the size. */
	*entries_returned = listing.total;
	if (max_to_return <= 0)
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG1);
	if (!list || listing.has_hole)
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3);
	*entries_returned = MIN(listing.total, max_to_return);
	return DAT_SUCCESS;
}

static bool is_known(const char *name)
{
	for (size_t i = 0; i < registry.conf.count; i++)
		if (registry.conf.entries[i].listed && !strcmp(registry.conf.entries[i].name, name))
			return true;
	for (const struct registration *at = registry.registrations; at; at = at->next)
		if (!strcmp(at->info.ia_name, name))
			return true;
	return false;
}

/* The lock keeps the IA that is asked from being closed. */
static DAT_HA_RELATIONSHIP ask_if_related(const char *name, DAT_NAME_PTR other_name)
{
	for (const struct registration *at = registry.registrations; at; at = at->next) {
		DAT_IA_HANDLE ia = strcmp(at->info.ia_name, name) ? NULL : ia_owned_by(at);
		DAT_BOOLEAN related;

		if (ia && DAT_HANDLE_TO_PROVIDER(ia)->ia_ha_related_func &&
		    DAT_IA_HA_RELATED(ia, other_name, &related) == DAT_SUCCESS)
			return related ? DAT_HA_TRUE : DAT_HA_FALSE;
	}
	return DAT_HA_UNKNOWN;
}

static DAT_HA_RELATIONSHIP combine_answers(DAT_HA_RELATIONSHIP first, DAT_HA_RELATIONSHIP second)
{
	if (first == DAT_HA_UNKNOWN)
		return second;
	return second == DAT_HA_UNKNOWN || second == first ? first : DAT_HA_CONFLICTING;
}

EXPORT DAT_RETURN dat_registry_providers_related(DAT_NAME_PTR first_name, DAT_NAME_PTR second_name,
						 DAT_HA_RELATIONSHIP *relationship)
{
	if (!is_ia_name(first_name))
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG1);
	if (!is_ia_name(second_name))
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2);
	if (!relationship)
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3);
	registry_lock();
	registry_read_conf();

	const bool known = is_known(first_name) && is_known(second_name);

	if (known)
		*relationship = combine_answers(ask_if_related(first_name, second_name),
						ask_if_related(second_name, first_name));
	registry_unlock();
	return known ? DAT_SUCCESS : DAT_ERROR(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED);
}
