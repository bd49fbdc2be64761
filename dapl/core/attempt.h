/* SPDX-License-Identifier: BSD-2-Clause */
/* The clock of a connect: its timeout, and its further tries while nobody listens. */
#ifndef DAPL_CORE_ATTEMPT_H
#define DAPL_CORE_ATTEMPT_H

#include "dapl/os/timer.h"

#define NO_ANSWER_IN_TIME \
	"no answer within the timeout; is the peer's program accepting connections?"
#define NO_HOST_IN_TIME \
	"the host has not answered within the timeout; is it up, and the address right?"
#define NO_SECOND_TRY "nothing listened there, and a second try could not start"

struct attempt {
	struct timer timer; /* runs until the deadline, or until the next try */
	int64_t start, deadline, retry_delay;
	bool host_is_silent; /* set by a transport that can tell, until the host answers */
};

void attempt_begin(struct attempt *attempt, DAT_TIMEOUT timeout);
/* At the start of each try. */
void attempt_watch(struct timers *timers, struct attempt *attempt,
		   void (*timed_out)(struct timer *timer));
/* False if there is no time for another try. */
bool attempt_retry(struct timers *timers, struct attempt *attempt,
		   void (*retry)(struct timer *timer));

#endif
