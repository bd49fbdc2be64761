// SPDX-License-Identifier: BSD-2-Clause
/* Making, changing and freeing EVDs. */
#include "dapl/core/evd.h"

#include <stdlib.h>

#include "dapl/core/api.h"
#include "dapl/core/cno.h"
#include "dapl/core/strict.h"

#define EVD_FLAGS_KNOWN ((unsigned)(DAT_EVD_DEFAULT_FLAG | DAT_EVD_SOFTWARE_FLAG))
#define TOO_LONG DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_TEVD)

void evd_lock(struct evd *evd)
{
	ia_lock_inner(evd->obj.ia, evd->lock);
}

void evd_unlock(struct evd *evd)
{
	ia_unlock_inner(evd->obj.ia, evd->lock);
}

void evd_set_lock(struct evd *evd, struct lock *lock)
{
	waiters_set_lock(&evd->waiters, lock);
	evd->lock = lock;
}

void evd_refresh(struct evd *evd)
{
	evd_lock(evd);
	evd_poll(evd);
	evd_unlock(evd);
}

DAT_RETURN evd_tell_transport(struct evd *evd)
{
	return evd_takes_completions(evd) && transport.evd_changed ? transport.evd_changed(evd)
								   : DAT_SUCCESS;
}

void evd_add_urgency(struct evd *evd, int change)
{
	evd_lock(evd);
	evd->urgency += (unsigned)change;
	evd_tell_transport(evd);
	evd_unlock(evd);
}

static DAT_RETURN evd_new(struct ia *ia, DAT_COUNT length, DAT_EVD_FLAGS flags, struct evd **out)
{
	if (!ia_allows(ia, "the length of an EVD", length, EVD_LENGTH_MAX) ||
	    !ia_has_room(ia, DAT_HANDLE_TYPE_EVD, ia->attr.max_evds))
		return TOO_LONG;

	struct evd *evd = object_new(ia, DAT_HANDLE_TYPE_EVD);
	DAT_RETURN ret = DAT_SUCCESS;
	DAT_HANDLE handle;

	if (!evd)
		return NO_MEMORY;
	evd->flags = flags;
	evd_set_indirect(evd, INDIRECT_NO_COMPLETIONS, !evd_takes_completions(evd));
	evd->length = (uint32_t)length;
	evd->lock = &evd->own_lock;
	waiters_init(&evd->waiters);
	if (!evd_reserve(evd, evd->length))
		ret = NO_MEMORY;
	else if (evd_takes_completions(evd) && transport.evd_init)
		ret = transport.evd_init(evd);
	if (ret == DAT_SUCCESS)
		*out = evd;
	else
		free(evd->ring);
	object_finish(&evd->obj, DAT_HANDLE_TYPE_EVD, ret, &handle);
	return ret;
}

DAT_RETURN evd_new_own(struct ia *ia, DAT_COUNT length, DAT_EVD_FLAGS flags, struct evd **out)
{
	const DAT_RETURN ret = evd_new(ia, length, flags, out);

	if (ret == DAT_SUCCESS) {
		(*out)->is_providers = true;
		ia->tallies[TALLY_OWN_EVDS_MADE]++;
	}
	return ret;
}

/* Where EVDs share locks, one sink for all would tie together EPs that are unrelated. */
DAT_RETURN evd_sink_beside(struct ia *ia, struct evd *other, struct evd **out)
{
	struct evd **sink = other && transport.share_lock ? &other->sink : &ia->sink;

	if (!*sink) {
		const DAT_RETURN ret = evd_new_own(ia, 1, DAT_EVD_DEFAULT_FLAG, sink);

		if (ret != DAT_SUCCESS)
			return ret;
		(*sink)->discards = true;
		evd_add_urgency(*sink, 1);
	}
	*out = *sink;
	return DAT_SUCCESS;
}

static DAT_RETURN set_cno(struct evd *evd, struct cno *cno)
{
	struct cno *former = evd->cno;

	if (cno == former)
		return DAT_SUCCESS;
	if (cno && evd_takes_completions(evd))
		ia_share_lock(evd->obj.ia, (struct relatives){ .evds[0] = evd, .cno = cno });

	evd_lock(evd);
	evd_poll(evd); /* what has already come belongs to the former CNO */
	evd->cno = cno;
	const DAT_RETURN ret = evd_tell_transport(evd);

	if (ret != DAT_SUCCESS)
		evd->cno = former;
	else
		cno_move_evd(evd, former, cno);
	evd_set_indirect(evd, INDIRECT_CNO, evd->cno != NULL);
	evd_unlock(evd);
	return ret;
}

static void destroy_one(struct evd *evd)
{
	struct cno *cno = evd->cno;

	evd->obj.ia->tallies[TALLY_OWN_EVDS_FREED] += evd->is_providers;
	object_withdraw(&evd->obj);
	evd_lock(evd);
	evd_set_indirect(evd, INDIRECT_NO_COMPLETIONS, true);
	waiters_abort(&evd->waiters);
	if (evd_takes_completions(evd) && transport.evd_fini)
		transport.evd_fini(evd);
	cno_move_evd(evd, cno, NULL);
	free(evd->ring);
	free(evd->counters_at_reset);
	evd_unlock(evd);
	if (cno && list_empty(&cno->evds))
		cno_release_waiters(cno);
	object_free(&evd->obj, DAT_HANDLE_TYPE_EVD);
}

void evd_destroy(struct evd *evd)
{
	struct evd *sink = evd->sink;

	destroy_one(evd);
	if (sink)
		destroy_one(sink);
}

DAT_RETURN evd_create(DAT_IA_HANDLE ia_handle, DAT_COUNT length, DAT_CNO_HANDLE cno_handle,
		      DAT_EVD_FLAGS flags, DAT_EVD_HANDLE *out)
{
	struct ia *ia LOCKED = ia_enter(ia_handle, DAT_HANDLE_TYPE_IA);
	struct evd *evd;

	if (!ia)
		return BAD_HANDLE(IA);
	if (length < 1)
		return BAD_ARGUMENT(2);
	if (cno_handle && !object_belongs(cno_handle, DAT_HANDLE_TYPE_CNO, ia))
		return BAD_HANDLE(CNO);
	if (!flags || (flags & ~EVD_FLAGS_KNOWN))
		return BAD_ARGUMENT(4);
	if (!out)
		return BAD_ARGUMENT(5);

	DAT_RETURN ret = evd_new(ia, length, flags, &evd);

	if (ret != DAT_SUCCESS)
		return ret;
	ret = set_cno(evd, cno_handle);
	if (ret == DAT_SUCCESS)
		*out = evd;
	else
		evd_destroy(evd);
	return ret;
}

DAT_RETURN evd_free(DAT_EVD_HANDLE evd_handle)
{
	struct ia *ia LOCKED = ia_enter(evd_handle, DAT_HANDLE_TYPE_EVD);
	struct evd *evd = evd_handle;

	if (!ia)
		return BAD_HANDLE_AT(1);
	if (evd->is_providers)
		return BAD_STATE(EVD_ASYNC);
	if (evd->users)
		return BAD_STATE(EVD_IN_USE);
	evd_destroy(evd);
	return DAT_SUCCESS;
}

DAT_RETURN evd_query(DAT_EVD_HANDLE evd_handle, DAT_EVD_PARAM_MASK mask, DAT_EVD_PARAM *out)
{
	struct ia *ia LOCKED = ia_enter(evd_handle, DAT_HANDLE_TYPE_EVD);
	struct evd *evd = evd_handle;

	if (!ia)
		return BAD_HANDLE_AT(1);
	if (!strict_allows_mask(ia, mask, DAT_EVD_FIELD_ALL))
		return BAD_ARGUMENT(2);
	if (!out)
		return BAD_ARGUMENT(3);

	/* Whoever changes these holds the IA's lock as well. */
	unsigned state = evd->disabled ? DAT_EVD_STATE_DISABLED : DAT_EVD_STATE_ENABLED;

	state |= evd->unwaitable ? DAT_EVD_STATE_UNWAITABLE : DAT_EVD_STATE_WAITABLE;
	if (evd->solicited_streams)
		state |= DAT_EVD_STATE_CONFIG_SOLICITED;
	else if (evd->unsignalled_streams)
		state |= DAT_EVD_STATE_CONFIG_NOTIFY;
	*out = (DAT_EVD_PARAM){
		.ia_handle = ia_public_handle(ia),
		.evd_qlen = (DAT_COUNT)evd->length,
		.evd_state = state,
		.cno_handle = evd->cno,
		.evd_flags = evd->flags,
	};
	return DAT_SUCCESS;
}

DAT_RETURN evd_modify_cno(DAT_EVD_HANDLE evd_handle, DAT_CNO_HANDLE cno_handle)
{
	struct ia *ia LOCKED = ia_enter(evd_handle, DAT_HANDLE_TYPE_EVD);

	if (!ia)
		return BAD_HANDLE_AT(1);
	if (cno_handle && !object_belongs(cno_handle, DAT_HANDLE_TYPE_CNO, ia))
		return BAD_HANDLE(CNO);
	return set_cno(evd_handle, cno_handle);
}

static DAT_RETURN set_disabled(DAT_EVD_HANDLE evd_handle, bool disabled)
{
	struct ia *ia LOCKED = ia_enter(evd_handle, DAT_HANDLE_TYPE_EVD);
	struct evd *evd = evd_handle;

	if (!ia)
		return BAD_HANDLE_AT(1);
	evd_lock(evd);
	evd_poll(evd); /* what has already come is judged by the former setting */
	evd->disabled = disabled;
	evd_unlock(evd);
	return DAT_SUCCESS;
}

DAT_RETURN evd_enable(DAT_EVD_HANDLE evd_handle)
{
	return set_disabled(evd_handle, false);
}

DAT_RETURN evd_disable(DAT_EVD_HANDLE evd_handle)
{
	return set_disabled(evd_handle, true);
}

static DAT_RETURN set_unwaitable(DAT_EVD_HANDLE evd_handle, bool unwaitable)
{
	struct ia *ia LOCKED = ia_enter(evd_handle, DAT_HANDLE_TYPE_EVD);
	struct evd *evd = evd_handle;

	if (!ia)
		return BAD_HANDLE_AT(1);
	evd_lock(evd);
	evd->unwaitable = unwaitable;
	if (unwaitable) {
		evd->wait_ended = true;
		waiters_wake(&evd->waiters);
	}
	evd_unlock(evd);
	return DAT_SUCCESS;
}

DAT_RETURN evd_set_unwaitable(DAT_EVD_HANDLE evd_handle)
{
	return set_unwaitable(evd_handle, true);
}

DAT_RETURN evd_clear_unwaitable(DAT_EVD_HANDLE evd_handle)
{
	return set_unwaitable(evd_handle, false);
}

static DAT_RETURN resize_locked(struct evd *evd, uint32_t length)
{
	evd_poll(evd);
	if (length < evd_count(evd))
		return BAD_STATE(EVD_IN_USE);
	if (length < evd->threshold)
		return BAD_STATE(EVD_WAITER);
	if (!evd_reserve(evd, length))
		return NO_MEMORY;
	evd->length = length;
	return evd_tell_transport(evd);
}

DAT_RETURN evd_resize(DAT_EVD_HANDLE evd_handle, DAT_COUNT length)
{
	struct ia *ia LOCKED = ia_enter(evd_handle, DAT_HANDLE_TYPE_EVD);
	struct evd *evd = evd_handle;

	if (!ia)
		return BAD_HANDLE_AT(1);
	if (length < 1)
		return BAD_ARGUMENT(2);
	if (!ia_allows(ia, "the length of an EVD", length, EVD_LENGTH_MAX))
		return TOO_LONG;
	evd_lock(evd);
	const DAT_RETURN ret = resize_locked(evd, (uint32_t)length);

	evd_unlock(evd);
	return ret;
}

DAT_RETURN evd_post_se(DAT_EVD_HANDLE evd_handle, const DAT_EVENT *event)
{
	struct ia *ia LOCKED = ia_enter(evd_handle, DAT_HANDLE_TYPE_EVD);
	struct evd *evd = evd_handle;

	if (!ia)
		return BAD_HANDLE_AT(1);
	if (!event || event->event_number != DAT_SOFTWARE_EVENT)
		return BAD_ARGUMENT(2);

	const DAT_EVENT_DATA data = { .software_event_data =
					      event->event_data.software_event_data };

	evd_lock(evd);
	evd_poll(evd);
	const bool fits = evd_count(evd) < evd->length;

	if (fits)
		evd_push(evd, DAT_SOFTWARE_EVENT, &data);
	evd_unlock(evd);
	return fits ? DAT_SUCCESS : DAT_ERROR(DAT_QUEUE_FULL, DAT_NO_SUBTYPE);
}
