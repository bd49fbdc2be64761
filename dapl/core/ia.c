// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/ia.h"

#include <stdio.h>
#include <stdlib.h>

#include "dapl/core/api.h"
#include "dapl/core/cno.h"
#include "dapl/core/ep.h"
#include "dapl/core/process.h"
#include "dapl/core/memory.h"
#include "dapl/core/provider.h"
#include "dapl/core/sp.h"
#include "dapl/core/srq.h"
#include "dat/common/log.h"

/* How long a close waits for peers to answer its disconnects. A thread then waits in its place. */
#define CLOSE_TIME_LIMIT (250 * MILLISECONDS)

enum {
	ASYNC_LENGTH_DEFAULT = 8
};

struct ia *ia_enter(DAT_HANDLE handle, DAT_HANDLE_TYPE type)
{
	if (!object_is(handle, type))
		return NULL;

	struct ia *ia = ((struct object *)handle)->ia;
	const int cancel_state = cancellation_disable();

	lock_acquire(&ia->lock);
	if (object_belongs(handle, type, ia) && !ia->closing) {
		ia->cancel_state = cancel_state;
		return ia;
	}
	lock_release(&ia->lock);
	cancellation_restore(cancel_state);
	return NULL;
}

struct ia *ia_enter_any(DAT_HANDLE handle)
{
	DAT_HANDLE_TYPE type;

	return object_type(handle, &type) ? ia_enter(handle, type) : NULL;
}

void ia_leave(struct ia **ia)
{
	if (!*ia)
		return;

	const int cancel_state = (*ia)->cancel_state;

	lock_release(&(*ia)->lock);
	cancellation_restore(cancel_state);
}

void ia_lock_inner(const struct ia *ia, struct lock *lock)
{
	assert_held(&ia->lock);
	if (lock != &ia->lock)
		lock_enter(lock);
}

void ia_unlock_inner(const struct ia *ia, struct lock *lock)
{
	if (lock != &ia->lock)
		lock_leave(lock);
}

DAT_IA_HANDLE ia_public_handle(struct ia *ia)
{
	DAT_IA_HANDLE handle;

	return dats_get_ia_handle(ia, &handle) == DAT_SUCCESS ? handle : ia;
}

DAT_EVD_HANDLE ia_async_handle(const struct ia *ia)
{
	return ia->async_evd && object_survives(&ia->async_evd->obj, ia->async_serial)
		       ? ia->async_evd
		       : DAT_EVD_OUT_OF_SCOPE;
}

void ia_post_async(struct ia *ia, DAT_EVENT_NUMBER number, DAT_HANDLE subject, DAT_COUNT reason)
{
	const DAT_EVENT_DATA data = { .asynch_error_event_data = { subject, reason } };

	ia->async_errors++;
	if (ia->async_evd)
		evd_post(ia->async_evd, ia->async_serial, number, &data);
}

DAT_RETURN ia_open_failure(const struct ia *ia, const char *format, ...)
{
	char reason[3072];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	/* Never withheld: programs try dozens of entries in a row, each failing in its own way. */
	log_print(NULL, LOG_LEVEL_ERROR, "cannot open %s: %s", ia_name(ia), reason);
	return DAT_ERROR(DAT_PROVIDER_NOT_FOUND, DAT_RESOURCE_DEVICE);
}

static void destroy_object(struct object *object, DAT_HANDLE_TYPE type)
{
	switch (type) {
	case DAT_HANDLE_TYPE_CR:
		cr_abandon((struct cr *)object);
		break;
	case DAT_HANDLE_TYPE_EP:
		ep_destroy((struct ep *)object);
		break;
	case DAT_HANDLE_TYPE_RMR:
		rmr_destroy((struct rmr *)object);
		break;
	case DAT_HANDLE_TYPE_SRQ:
		srq_destroy((struct srq *)object);
		break;
	case DAT_HANDLE_TYPE_LMR:
		lmr_destroy((struct lmr *)object);
		break;
	case DAT_HANDLE_TYPE_CNO:
		cno_destroy((struct cno *)object);
		break;
	case DAT_HANDLE_TYPE_EVD:
		evd_destroy((struct evd *)object);
		break;
	case DAT_HANDLE_TYPE_PZ:
		pz_destroy((struct pz *)object);
		break;
	default:
		sp_destroy((struct sp *)object);
	}
}

/* Users come before what they use. */
static const DAT_HANDLE_TYPE destruction_order[] = {
	DAT_HANDLE_TYPE_PSP, DAT_HANDLE_TYPE_RSP, DAT_HANDLE_TYPE_CSP, DAT_HANDLE_TYPE_CR,
	DAT_HANDLE_TYPE_EP,  DAT_HANDLE_TYPE_RMR, DAT_HANDLE_TYPE_SRQ, DAT_HANDLE_TYPE_LMR,
	DAT_HANDLE_TYPE_EVD, DAT_HANDLE_TYPE_CNO, DAT_HANDLE_TYPE_PZ,
};

static void destroy_objects(struct ia *ia)
{
	ia->closing = true;
	agents_stop(ia);
	thread_stop(ia);
	observer_stop(ia);
	for (size_t i = 0; i < ARRAY_SIZE(destruction_order); i++) {
		struct list *objects = &ia->objects[destruction_order[i]];

		while (!list_empty(objects))
			destroy_object(list_first(objects, struct object, link),
				       destruction_order[i]);
	}
}

bool ia_allows(const struct ia *ia, const char *what, int64_t value, int64_t limit)
{
	if (value >= 0 && value <= limit)
		return true;
	log_error("%s: %s cannot be %lld; it may be from 0 to %lld", ia_name(ia), what,
		  (long long)value, (long long)limit);
	return false;
}

static void ia_release(struct ia *ia)
{
	timers_fini(&ia->timers);
	poller_fini(&ia->poller);
	fd_close(&ia->thread.bell);
	spare_bells_fini(&ia->spare_bells);
	free(ia->counters_at_reset);
	object_withdraw(&ia->obj);
	lock_release(&ia->lock);
	process_forget_ia(ia);
	object_free(&ia->obj, DAT_HANDLE_TYPE_IA);
}

static DAT_RETURN ia_start(struct ia *ia, DAT_COUNT async_length, DAT_EVD_HANDLE async_handle)
{
	struct parameters parameters;
	int error = spare_bells_init(&ia->spare_bells);

	if (!parameters_parse(ia_name(ia), provider_of(&ia->obj)->parameters, transport.options, ia,
			      &parameters))
		return BAD_ARGUMENT(1);
	if (!error)
		error = poller_init(&ia->poller);
	if (!error)
		error = timers_init(&ia->timers, &ia->poller);
	if (error)
		return system_failure(error, "open %s", ia_name(ia));

	DAT_RETURN ret = transport.ia_open(ia, &parameters);

	if (ret != DAT_SUCCESS)
		return ret;
	ia_describe(ia);

	if (!async_handle)
		ret = evd_new_own(ia, async_length ? async_length : ASYNC_LENGTH_DEFAULT,
				  DAT_EVD_ASYNC_FLAG, &ia->async_evd);
	else if (async_handle != DAT_EVD_ASYNC_EXISTS)
		ia->async_evd = async_handle;
	if (ia->async_evd)
		ia->async_serial = ia->async_evd->obj.serial;

	error = ret == DAT_SUCCESS ? thread_start(ia) : 0;
	if (error)
		ret = system_failure(error, "start the thread of %s", ia_name(ia));
	if (ret != DAT_SUCCESS) {
		destroy_objects(ia);
		transport.ia_close(ia);
	} else {
		observer_start(ia);
	}
	return ret;
}

/* A consumer may have several opens of one name share an asynchronous EVD. */
static bool usable_as_async_evd(DAT_EVD_HANDLE handle, const struct provider *provider)
{
	const struct evd *evd = handle;

	return object_is(handle, DAT_HANDLE_TYPE_EVD) && evd->obj.provider == &provider->table &&
	       (evd->flags & DAT_EVD_ASYNC_FLAG);
}

DAT_RETURN ia_open(DAT_NAME_PTR name, DAT_COUNT async_length, DAT_EVD_HANDLE *async_handle,
		   DAT_IA_HANDLE *out)
{
	struct provider *provider = name ? provider_find(name) : NULL;

	if (!provider)
		return DAT_ERROR(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED);
	if (!async_handle)
		return BAD_ARGUMENT(3);
	if (!out)
		return BAD_ARGUMENT(4);
	if (!*async_handle && async_length < 0)
		return BAD_ARGUMENT(2);
	if (*async_handle && *async_handle != DAT_EVD_ASYNC_EXISTS &&
	    !usable_as_async_evd(*async_handle, provider))
		return BAD_HANDLE(EVD_ASYNC);

	struct ia *ia = object_alloc(&provider->table, DAT_HANDLE_TYPE_IA);

	if (!ia)
		return NO_MEMORY;
	for (size_t i = 0; i < ARRAY_SIZE(ia->objects); i++)
		list_init(&ia->objects[i]);
	for (size_t i = 0; i < ARRAY_SIZE(ia->bound_rmrs); i++)
		list_init(&ia->bound_rmrs[i]);
	list_init(&ia->thread.tasks);
	ia->thread.bell = -1;
	ia->timers.watch.fd = -1;
	ia->poller.fd = -1;

	const int cancel_state = cancellation_disable();

	process_note_ia(ia);
	lock_acquire(&ia->lock);
	ia->obj.ia = ia;
	object_publish(&ia->obj, DAT_HANDLE_TYPE_IA);

	const DAT_RETURN ret = ia_start(ia, async_length, *async_handle);

	if (ret == DAT_SUCCESS) {
		*async_handle = ia_async_handle(ia);
		*out = ia;
		lock_release(&ia->lock);
		if (ia->strict)
			provider_be_strict(provider);
	} else {
		ia_release(ia);
	}
	cancellation_restore(cancel_state);
	return ret;
}

static bool made_by_provider(const struct object *object, DAT_HANDLE_TYPE type)
{
	if (type == DAT_HANDLE_TYPE_EP)
		return ((const struct ep *)object)->state ==
		       DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING;
	return type == DAT_HANDLE_TYPE_CR ||
	       (type == DAT_HANDLE_TYPE_EVD && ((const struct evd *)object)->is_providers);
}

static bool has_consumer_objects(const struct ia *ia)
{
	for (size_t i = 0; i < ARRAY_SIZE(destruction_order); i++)
		list_for_each(const struct object, object, &ia->objects[destruction_order[i]], link)
			if (!made_by_provider(object, destruction_order[i]))
				return true;
	return false;
}

static bool lingers(struct ia *ia)
{
	return transport.ia_lingers && transport.ia_lingers(ia);
}

static void *finish_closing(void *argument)
{
	struct ia *ia = argument;

	lock_acquire(&ia->lock);
	while (lingers(ia))
		thread_serve_once(ia);
	transport.ia_close(ia);
	ia_release(ia);
	return NULL;
}

/* Releases the IA's lock. */
static void close_entered(struct ia *ia)
{
	const int cancel_state = ia->cancel_state;
	pthread_t closer;

	destroy_objects(ia);
	object_withdraw(&ia->obj);

	const bool in_background = lingers(ia) && !thread_spawn(&closer, finish_closing, ia);

	lock_release(&ia->lock);
	if (in_background)
		thread_join_or_detach(closer, CLOSE_TIME_LIMIT);
	else
		finish_closing(ia);
	cancellation_restore(cancel_state);
}

DAT_RETURN ia_close(DAT_IA_HANDLE ia_handle, DAT_CLOSE_FLAGS flags)
{
	struct ia *ia = ia_enter(ia_handle, DAT_HANDLE_TYPE_IA);
	DAT_RETURN ret = DAT_SUCCESS;

	if (!ia)
		return BAD_HANDLE(IA);
	if (flags != DAT_CLOSE_ABRUPT_FLAG && flags != DAT_CLOSE_GRACEFUL_FLAG)
		ret = BAD_ARGUMENT(2);
	/* A proxy agent cannot wait for the end of its own thread. */
	else if ((flags == DAT_CLOSE_GRACEFUL_FLAG && has_consumer_objects(ia)) ||
		 agents_is_caller(ia) || (transport.fence && !transport.fence(ia, NULL)))
		ret = BAD_STATE(IA_IN_USE);
	if (ret == DAT_SUCCESS)
		close_entered(ia);
	else
		ia_leave(&ia);
	return ret;
}

/* No IA of ours takes over from another. */
DAT_RETURN ia_ha_related(DAT_IA_HANDLE ia_handle, DAT_NAME_PTR name, DAT_BOOLEAN *out)
{
	if (!object_is(ia_handle, DAT_HANDLE_TYPE_IA))
		return BAD_HANDLE(IA);
	if (!name)
		return BAD_ARGUMENT(2);
	if (!out)
		return BAD_ARGUMENT(3);
	*out = DAT_FALSE;
	return DAT_SUCCESS;
}
