/* SPDX-License-Identifier: BSD-2-Clause */
/* The core on a transport whose answers a test chooses, as otherwise only a device would. */
#ifndef TEST_UNIT_SCRIPTED_H
#define TEST_UNIT_SCRIPTED_H

#include "dapl/core/lookup.h"
#include "test/unit/rig.h"

#define HOUR_US 3600000000U

/* What the core and the tests see as `transport`, by ld --wrap. At first it is the software one. */
extern struct transport script __asm__("__wrap_transport");
extern const struct transport software __asm__("__real_transport");

extern struct scripted {
	struct rig rig;
	struct ia *ia;
	DAT_RETURN answer;     /* to each connect and accept */
	struct lookup *lookup; /* the latest */
	unsigned ep_closes, lookup_closes;
} scripted;

/* With one EP. Its connects and accepts go nowhere, and the test reports their outcome. */
struct ep *scripted_open(DAT_SERVICE_TYPE service);
DAT_RETURN scripted_connect(DAT_TIMEOUT timeout);
/* Has a request with the private data "ask" arrive. */
DAT_CR_HANDLE scripted_request(bool datagrams);
/* Under the IA's lock: the timer must be running, and its time has come. */
void scripted_expire(struct timer *timer);

/* As a transport calls the core. */
#define UNDER_IA_LOCK(...) \
	(lock_acquire(&scripted.ia->lock), __VA_ARGS__, lock_release(&scripted.ia->lock))

#endif
