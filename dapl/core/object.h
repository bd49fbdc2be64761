/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What every handle points to. Objects live in slabs that stay mapped and hold one type each,
 * so any handle that was ever valid can be checked by reading its tag.
 */
#ifndef DAPL_CORE_OBJECT_H
#define DAPL_CORE_OBJECT_H

#include <assert.h>
#include <stdatomic.h>

#include <dat2/udat.h>
#include <dat2/dat_registry.h>

#include "dapl/os/list.h"

/* The context in the event of a lookup is checked as a handle is. */
#define OBJECT_TYPE_LOOKUP ((DAT_HANDLE_TYPE)(DAT_HANDLE_TYPE_CSP + 1))
#define OBJECT_TYPES (DAT_HANDLE_TYPE_CSP + 2)
#define OBJECT_TAG_BASE 0xda991e00U

struct ia;

struct object {
	DAT_PROVIDER *provider;
	_Atomic uint32_t tag;	 /* OBJECT_TAG_BASE + type while alive, else 0 */
	_Atomic uint32_t serial; /* tells the lives of one slot apart; never 0 */
	struct ia *ia;
	struct list link; /* in the IA's list of this type, under its lock */
	DAT_CONTEXT context;
	unsigned holds; /* under the IA's lock; see object_hold() */
};

static_assert(offsetof(struct object, provider) == 0, "the registry reads word 0");

/* For the first handle of a call, which the registry has followed to get here. */
static inline bool object_has_type(const struct object *object, DAT_HANDLE_TYPE type)
{
	return likely(atomic_load_explicit(&object->tag, memory_order_acquire) ==
		      OBJECT_TAG_BASE + type);
}

static inline bool object_is(DAT_HANDLE handle, DAT_HANDLE_TYPE type)
{
	return likely(handle_is_pointer(handle)) && object_has_type(handle, type);
}

/* For a second look, once the object's lock is held. */
static inline bool object_alive(const struct object *object)
{
	return atomic_load_explicit(&object->tag, memory_order_relaxed) != 0;
}

/* For a pointer kept beyond the object's life: is it still the same object? */
static inline bool object_survives(const struct object *object, uint32_t serial)
{
	return object->tag != 0 && object->serial == serial;
}

static inline bool object_belongs(DAT_HANDLE handle, DAT_HANDLE_TYPE type, const struct ia *ia)
{
	return object_is(handle, type) && ((const struct object *)handle)->ia == ia;
}

/* Sets *type and returns true if the handle is a live object. */
bool object_type(DAT_HANDLE handle, DAT_HANDLE_TYPE *type);

/* Returns zeroed memory that is no valid handle until it is published, or NULL. */
void *object_alloc(DAT_PROVIDER *provider, DAT_HANDLE_TYPE type);
/* The same, with its IA set. */
void *object_new(struct ia *ia, DAT_HANDLE_TYPE type);
void object_publish(struct object *object, DAT_HANDLE_TYPE type);
/* Ends a create call: publishes the object as *out or, if status is an error, frees it. */
DAT_RETURN object_finish(struct object *object, DAT_HANDLE_TYPE type, DAT_RETURN status,
			 DAT_HANDLE *out);
/* Makes the handle invalid. A data path finds that out once it has its own lock. */
void object_withdraw(struct object *object);
/* Withdraws the object if need be, and gives its memory back unless it is held. */
void object_free(struct object *object, DAT_HANDLE_TYPE type);

/* For a transport that needs an object's memory even after the consumer has freed it. */
static inline void object_hold(struct object *object)
{
	object->holds++;
}

/* True if it was the last hold on a freed object, which the caller must then object_free(). */
static inline bool object_release(struct object *object)
{
	return !--object->holds && !object_alive(object);
}

#define NO_MEMORY DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY)
#define NOT_SUPPORTED DAT_ERROR(DAT_MODEL_NOT_SUPPORTED, DAT_NO_SUBTYPE)
#define BAD_HANDLE(kind) DAT_ERROR(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_##kind)
#define BAD_HANDLE_AT(position) DAT_ERROR(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE##position)
#define BAD_ARGUMENT(position) DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG##position)
#define BAD_ADDRESS(reason) DAT_ERROR(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_##reason)
#define BAD_STATE(reason) DAT_ERROR(DAT_INVALID_STATE, DAT_INVALID_STATE_##reason)

#endif
