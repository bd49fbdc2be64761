// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/object.h"

#include <stdlib.h>
#include <string.h>

#include "dapl/core/api.h"
#include "dapl/core/process.h"
#include "dapl/core/ia.h"

enum {
	CACHE_LINE = 64,
	CHUNK_OBJECTS = 16,
	/* A freed handle stays invalid until this many more of its type have been freed. */
	REUSE_DELAY = 256,
};

struct chunk {
	struct chunk *older;
	size_t used;
	_Alignas(CACHE_LINE) char objects[];
};

struct slab {
	struct chunk *newest;
	struct list freed; /* oldest first */
	size_t freed_count;
};

static struct lock slab_lock;
static struct slab slabs[OBJECT_TYPES];
static uint32_t last_serial;

static size_t object_size(DAT_HANDLE_TYPE type)
{
	return (transport.object_size[type] + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

static struct object *chunk_object(struct chunk *chunk, size_t size, size_t index)
{
	return (void *)(chunk->objects + index * size);
}

static struct object *slab_take(struct slab *slab, size_t size)
{
	if (slab->freed_count > REUSE_DELAY) {
		struct object *object = list_first(&slab->freed, struct object, link);

		list_remove(&object->link);
		slab->freed_count--;
		return object;
	}
	if (!slab->newest || slab->newest->used == CHUNK_OBJECTS) {
		struct chunk *chunk =
			aligned_alloc(CACHE_LINE, sizeof(*chunk) + CHUNK_OBJECTS * size);

		if (!chunk)
			return NULL;
		if (!slab->newest)
			list_init(&slab->freed);
		chunk->older = slab->newest;
		chunk->used = 0;
		slab->newest = chunk;
	}

	struct object *object = chunk_object(slab->newest, size, slab->newest->used++);

	memset(object, 0, sizeof(*object));
	return object;
}

void *object_alloc(DAT_PROVIDER *provider, DAT_HANDLE_TYPE type)
{
	const size_t size = object_size(type);

	lock_acquire(&slab_lock);
	struct object *object = slab_take(&slabs[type], size);

	if (!++last_serial)
		last_serial++;
	if (object)
		object->serial = last_serial;
	lock_release(&slab_lock);
	if (!object)
		return NULL;

	/* The header is spared: the registry may be reading it through a stale handle. */
	memset(object + 1, 0, size - sizeof(*object));
	object->provider = provider;
	object->context.as_64 = 0;
	return object;
}

void *object_new(struct ia *ia, DAT_HANDLE_TYPE type)
{
	struct object *object = object_alloc(ia->obj.provider, type);

	if (object)
		object->ia = ia;
	return object;
}

void object_publish(struct object *object, DAT_HANDLE_TYPE type)
{
	list_append(&object->ia->objects[type], &object->link);
	object->ia->created[type]++;
	atomic_store_explicit(&object->tag, OBJECT_TAG_BASE + type, memory_order_release);
}

DAT_RETURN object_finish(struct object *object, DAT_HANDLE_TYPE type, DAT_RETURN status,
			 DAT_HANDLE *out)
{
	if (status != DAT_SUCCESS) {
		object_free(object, type);
		return status;
	}
	object_publish(object, type);
	*out = object;
	return DAT_SUCCESS;
}

void object_withdraw(struct object *object)
{
	DAT_HANDLE_TYPE type;

	if (!object_type(object, &type))
		return;
	object->tag = 0;
	list_remove(&object->link);
	object->ia->freed[type]++;
}

void object_free(struct object *object, DAT_HANDLE_TYPE type)
{
	object_withdraw(object);
	if (object->holds)
		return;
	lock_acquire(&slab_lock);
	list_append(&slabs[type].freed, &object->link);
	slabs[type].freed_count++;
	lock_release(&slab_lock);
}

bool object_type(DAT_HANDLE handle, DAT_HANDLE_TYPE *type)
{
	if (!handle_is_pointer(handle))
		return false;

	const uint32_t number = ((const struct object *)handle)->tag - OBJECT_TAG_BASE;

	*type = (DAT_HANDLE_TYPE)number;
	return number < OBJECT_TYPES;
}

void slabs_lock(void)
{
	lock_acquire(&slab_lock);
}

void slabs_unlock(void)
{
	lock_release(&slab_lock);
}

void slabs_forget_objects_in_child(void)
{
	for (DAT_HANDLE_TYPE type = 0; type < OBJECT_TYPES; type++)
		for (struct chunk *chunk = slabs[type].newest; chunk; chunk = chunk->older)
			for (size_t i = 0; i < chunk->used; i++)
				chunk_object(chunk, object_size(type), i)->tag = 0;
	slab_lock = (struct lock){ 0 };
}

DAT_RETURN object_set_context(DAT_HANDLE handle, DAT_CONTEXT context)
{
	struct ia *ia LOCKED = ia_enter_any(handle);

	if (!ia)
		return BAD_HANDLE_AT(1);
	((struct object *)handle)->context = context;
	return DAT_SUCCESS;
}

DAT_RETURN object_get_context(DAT_HANDLE handle, DAT_CONTEXT *out)
{
	struct ia *ia LOCKED = ia_enter_any(handle);

	if (!ia)
		return BAD_HANDLE_AT(1);
	if (!out)
		return BAD_ARGUMENT(2);
	*out = ((struct object *)handle)->context;
	return DAT_SUCCESS;
}

DAT_RETURN object_get_type(DAT_HANDLE handle, DAT_HANDLE_TYPE *out)
{
	DAT_HANDLE_TYPE type;

	if (!object_type(handle, &type))
		return BAD_HANDLE_AT(1);
	if (!out)
		return BAD_ARGUMENT(2);
	*out = type;
	return DAT_SUCCESS;
}
