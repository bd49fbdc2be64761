// SPDX-License-Identifier: BSD-2-Clause
/* The lock, the real functions, and the records of objects. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "test/adapters/shim.h"

enum {
	BUCKETS = 1021
};

/* librdmacm calls libibverbs through the shim, so a thread may take the lock again. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned lock_depth;
static atomic_int waiters;
static LIST_HEAD(, record) buckets[BUCKETS];

void fatal(const char *problem, const char *subject)
{
	fprintf(stderr, "libtest-adapter: %s '%s'\n", problem, subject);
	_exit(2);
}

void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		fatal("cannot go on after", "calloc");
	return memory;
}

void *refuse(int error)
{
	errno = error;
	return NULL;
}

/* RTLD_NEXT would miss libraries that only a provider has loaded. */
void *real_symbol(void *_Atomic *cache, const char *name)
{
	if (*cache)
		return *cache;

	const int error = errno;
	void *library = dlopen(!strncmp(name, "ibv_", 4)    ? "libibverbs.so.1"
			       : !strncmp(name, "rdma_", 5) ? "librdmacm.so.1"
							    : "libmlx5.so.1",
			       RTLD_LAZY);

	*cache = library ? dlsym(library, name) : NULL;
	if (!*cache)
		fatal("cannot find the real", name);
	errno = error;
	return *cache;
}

int shim_lock(void)
{
	if (!lock_depth++ && pthread_mutex_trylock(&lock)) {
		waiters++;
		pthread_mutex_lock(&lock);
		waiters--;
	}
	return 0;
}

void shim_unlock(const int *held)
{
	(void)held;
	if (!--lock_depth)
		pthread_mutex_unlock(&lock);
}

/* On one processor, a thread that spins on a CQ would keep the others from the lock. */
void shim_yield_to_waiters(void)
{
	if (waiters)
		sched_yield();
}

void record_add(struct record *record, const void *key)
{
	LOCK_SCOPE();

	record->key = key;
	LIST_INSERT_HEAD(&buckets[(uintptr_t)key % BUCKETS], record, link);
}

void *record_find(const void *key)
{
	LOCK_SCOPE();
	struct record *record = LIST_FIRST(&buckets[(uintptr_t)key % BUCKETS]);

	while (record && record->key != key)
		record = LIST_NEXT(record, link);
	return record;
}

/* Call it before the object is freed, as another thread may then be given the same address. */
void *record_take(const void *key)
{
	LOCK_SCOPE();
	struct record *record = record_find(key);

	if (record)
		LIST_REMOVE(record, link);
	return record;
}

static void before_fork(void)
{
	shim_lock();
}

static void in_parent(void)
{
	shim_unlock(NULL);
}

static void in_child(void)
{
	shim_unlock(NULL);
	waiters = 0;
	timers_forget();
	connections_forget();
	settings_forget();
}

/* Registered before a provider's handlers, so that a fork takes this lock after its locks. */
__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(before_fork, in_parent, in_child);
}
