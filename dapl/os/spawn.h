/* SPDX-License-Identifier: BSD-2-Clause */
/* Making threads of our own, which block all signals. */
#ifndef DAPL_OS_SPAWN_H
#define DAPL_OS_SPAWN_H

#include <pthread.h>
#include <stdint.h>

/* These return 0 or an errno. */
int thread_spawn(pthread_t *id, void *(*run)(void *argument), void *argument);
int thread_spawn_with(pthread_t *id, pthread_attr_t *attributes, void *(*run)(void *argument),
		      void *argument);
void thread_join_or_detach(pthread_t id, int64_t time_limit);

#endif
