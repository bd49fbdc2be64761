// SPDX-License-Identifier: BSD-2-Clause
/* What doc/promises.md allows, given how each end ended and what it was told. */
#include "test/faults/endings/plot.h"

#define DISCONNECTED DAT_CONNECTION_EVENT_DISCONNECTED
#define BROKEN DAT_CONNECTION_EVENT_BROKEN

static enum ending ending_of(const struct end *end)
{
	return end->script.ending == CUT && end->record.in_shared_memory ? GRACEFUL
									 : end->script.ending;
}

static bool is_cut_off(const struct end *end)
{
	return ending_of(end) == CUT || ending_of(end->peer) == CUT;
}

/* It posts receives until its closing event, which is the provider's verdict. */
static bool awaits_verdict(const struct end *end)
{
	return ending_of(end) <= GRACEFUL || ending_of(end) == CUT;
}

static bool dies_suddenly(const struct end *end)
{
	return ending_of(end) >= EXEC && ending_of(end) <= STOP_AND_KILL;
}

static bool has_arrived(const struct end *end, unsigned number)
{
	const struct step *step = &end->script.steps[number];
	const struct end *peer = end->peer;

	if (step->op != SEND)
		return pattern_verify(step->op == READ ? slot(end, FETCHED, number)
						       : slot(peer, TARGET, number),
				      step->length, step->seed, NULL);
	for (unsigned i = 0; i < peer->record.receives_posted; i++)
		if (pattern_verify(slot(peer, INBOX, i), step->length, step->seed, NULL))
			return true;
	return false;
}

/* Over TCP, a peer that is killed may have taken in a message, and not have placed it yet. */
static bool verdict_vouches_for_sends(const struct end *end)
{
	return awaits_verdict(end) && end->record.event == DISCONNECTED &&
	       (end->record.was_draining || end->record.in_shared_memory ||
		!dies_suddenly(end->peer) ||
		(end->peer->script.posts_late && ending_of(end->peer) != STOP_AND_KILL));
}

/* A killed sender's kernel drops what it has not sent, if anything is sent to it. */
static bool peer_must_receive_sends(const struct end *end)
{
	const struct end *peer = end->peer;
	const bool may_be_reset = dies_suddenly(end) && !end->record.in_shared_memory &&
				  (peer->script.count || ending_of(peer) != STAYS);

	return awaits_verdict(peer) &&
	       (peer->record.event == DISCONNECTED || !(is_cut_off(end) || may_be_reset));
}

/*
 * Whether it must be told of an orderly end. Of two that disconnect, one may be too late to drain.
 */
static bool ends_in_order(const struct end *end)
{
	const struct end *peer = end->peer;

	if (ending_of(peer) == GRACEFUL)
		return ending_of(end) == STAYS || end->record.succeeded == end->script.count;
	if (ending_of(end) != STAYS)
		return ending_of(peer) == STAYS;
	/* A peer that says goodbye has lost nothing if nothing had succeeded. */
	return !peer->script.count &&
	       (!end->script.count || (!dies_suddenly(peer) && !end->record.succeeded));
}

static void judge_event(const struct end *end)
{
	const bool only_cut = ending_of(end) != GRACEFUL && ending_of(end->peer) != GRACEFUL &&
			      awaits_verdict(end->peer);

	if (!awaits_verdict(end))
		return;
	if (is_cut_off(end) ? only_cut : ends_in_order(end))
		expect_eq(end->record.event, is_cut_off(end) ? BROKEN : DISCONNECTED);
	if (end->record.was_draining && end->record.event == DISCONNECTED)
		expect_eq(end->record.succeeded, end->script.count);
}

/* A peer that closes says how far it has come. Only a response may be lost. */
static void judge_first_failure(const struct end *end)
{
	const unsigned number = end->record.succeeded;

	if (number < end->script.count && end->script.steps[number].op != READ &&
	    awaits_verdict(end) && !is_cut_off(end) && ending_of(end->peer) <= IA_CLOSE)
		expect(!has_arrived(end, number));
}

uint64_t oracle_judge(const struct end *end)
{
	unsigned sends = 0;
	uint64_t bytes = 0;

	for (unsigned i = 0; i < end->record.succeeded; i++) {
		const struct step *step = &end->script.steps[i];

		sends += step->op == SEND;
		if (step->op != SEND || verdict_vouches_for_sends(end)) {
			expect(has_arrived(end, i));
			bytes += step->length;
		}
	}
	if (peer_must_receive_sends(end))
		expect_ge(end->peer->record.received, sends);
	judge_event(end);
	judge_first_failure(end);
	if (end->record.has_digest)
		expect_eq(memory_digest(end), end->record.digest);
	return bytes;
}
