// SPDX-License-Identifier: BSD-2-Clause
/* Sending ucm's messages, and sending them again after ever longer pauses. */
#include "dapl/verbs/cm/ucm.h"

enum {
	DOUBLINGS_MAX = 16,
	/* A peer has at least this many intervals to answer, however short peer_timeout is. */
	INTERVALS_MIN = 8,
};

static struct ucm_connection *ucm_timed(struct timer *timer)
{
	return container_of(timer, struct ucm_connection, handshake.timer);
}

void ucm_send(struct ucm_connection *ucm)
{
	struct handshake *handshake = &ucm->handshake;

	if (route_is_ready(&handshake->route))
		manager_qp_send(&ucm_ia(ucm)->ucm->qp, handshake->route.route, &handshake->ours);
}

void ucm_send_op(struct ucm_connection *ucm, enum cm_op op)
{
	const uint16_t former = ucm->handshake.ours.op;

	ucm->handshake.ours.op = (uint16_t)op;
	ucm_send(ucm);
	ucm->handshake.ours.op = former;
}

int ucm_send_rtu(struct handshake *handshake)
{
	ucm_send_op(ucm_of(&handshake->connection), CM_RTU);
	return 0;
}

static int64_t doubled(int64_t interval, int times)
{
	return interval << MIN(times, DOUBLINGS_MAX);
}

static void give_up(struct ucm_connection *ucm)
{
	if (ucm->handshake.phase == PHASE_CLOSING)
		ucm_free(ucm);
	else
		connection_report(&ucm->handshake.connection, EP_UNREACHABLE,
				  "the peer's manager did not answer; does its process still run?");
}

static void resend(struct timer *timer);

static void await_answer(struct ucm_connection *ucm)
{
	struct handshake *handshake = &ucm->handshake;
	const int resends = handshake->ours.resends;
	/* Beyond the last doubling, the pauses stay as they were. */
	const int64_t due = doubled(ucm->interval, resends) * MAX(resends - DOUBLINGS_MAX + 1, 1);

	timer_start(handshake_timers(handshake), &handshake->timer,
		    ucm->first_send + MIN(due, ucm->limit) - clock_now(), resend);
}

static void resend(struct timer *timer)
{
	struct ucm_connection *ucm = ucm_timed(timer);
	const struct ucm_options *options = &ucm_ia(ucm)->options.ucm;
	struct cm_message *ours = &ucm->handshake.ours;
	const int resends = ours->op == CM_DREQ ? options->dreq_resends : options->sends - 1;

	if (ours->resends >= resends || clock_now() - ucm->first_send >= ucm->limit) {
		give_up(ucm);
		return;
	}
	ours->resends++;
	ucm_send(ucm);
	await_answer(ucm);
}

static void start_waiting(struct ucm_connection *ucm, int64_t interval, int64_t limit)
{
	ucm->handshake.ours.resends = 0;
	ucm->first_send = clock_now();
	ucm->interval = interval;
	ucm->limit = MIN(limit, NEVER / 2);
	await_answer(ucm);
}

void ucm_send_until_answered(struct ucm_connection *ucm, int64_t interval, int64_t limit)
{
	start_waiting(ucm, interval, limit);
	ucm_send(ucm);
}

int64_t ucm_silence_limit(const struct ucm_connection *ucm, int64_t interval)
{
	return MAX(ucm_ia(ucm)->ia.peer_timeout * SECONDS, INTERVALS_MIN * interval);
}

void ucm_await_consumer(struct ucm_connection *ucm)
{
	start_waiting(ucm, ucm->interval, ucm_silence_limit(ucm, ucm->interval));
}

static void time_wait_over(struct timer *timer)
{
	ucm_free(ucm_timed(timer));
}

void ucm_enter_time_wait(struct ucm_connection *ucm)
{
	ucm->handshake.phase = PHASE_OVER;
	timer_start(handshake_timers(&ucm->handshake), &ucm->handshake.timer,
		    ucm_ia(ucm)->options.ucm.wait_time * MILLISECONDS, time_wait_over);
}
