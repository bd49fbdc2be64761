/* SPDX-License-Identifier: BSD-2-Clause */
/* An RDMA write goes to and fro. Its last byte counts the exchanges, and the target spins on it. */
#include <stdatomic.h>
#include <string.h>

#include "test/tools/dtest/dtest.h"
#include "test/tools/support/pattern.h"

#define STRAGGLER_PATIENCE_NS (5 * NS_PER_SECOND)
#define EXCHANGES_PER_TURN 1024

static const char what[] = "a ping-pong RDMA write";

struct exchange {
	uint32_t length;
	uint32_t number; /* from 0 at each length */
	uint64_t serial; /* within the round */
};

static uint8_t flag_of(const struct exchange *exchange)
{
	return (uint8_t)(exchange->number + 1);
}

/* With -D, a classic server checks for the first four fills, and a classic client for its echo. */
static void fill_for_classic_peer(struct run *run, const struct exchange *exchange)
{
	static const uint8_t fills[] = { 0x00, 0xff, 0x55, 0xaa, 0xc3 };

	if (run->server)
		memcpy(run->local.bytes, run->exposed.bytes, exchange->length - 1);
	else
		memset(run->local.bytes, fills[exchange->number % sizeof(fills)],
		       exchange->length - 1);
}

static bool ping(struct run *run, const struct exchange *exchange)
{
	if (!request_settle(run))
		return false;
	if (run->classic_peer)
		fill_for_classic_peer(run, exchange);
	else
		pattern_fill(run->local.bytes, exchange->length - 1,
			     own_seed(run, PURPOSE_WRITE_PINGPONG, exchange->serial));
	run->local.bytes[exchange->length - 1] = flag_of(exchange);
	return request_post(run, (struct request){ .purpose = PURPOSE_WRITE_PINGPONG,
						   .length = exchange->length });
}

static bool payload_is_right(const struct run *run, const struct exchange *exchange)
{
	atomic_thread_fence(memory_order_acquire);
	if (run->classic_peer)
		return memcmp(run->exposed.bytes, run->local.bytes, exchange->length) == 0;
	return pattern_verify(run->exposed.bytes, exchange->length - 1,
			      peer_seed(run, PURPOSE_WRITE_PINGPONG, exchange->serial), NULL);
}

static bool report_wrong_payload(struct run *run, const struct exchange *exchange)
{
	if (run->classic_peer)
		return fail(
			run,
			"wrong data after %s of %u bytes: the echo differs; has the server -D too?",
			what, exchange->length);
	return data_verify(run, run->exposed.bytes, exchange->length - 1, what,
			   peer_seed(run, PURPOSE_WRITE_PINGPONG, exchange->serial));
}

/*
 * Soft-RoCE and siw copy with memcpy(), so the last byte may be seen before the others. Another
 * provider's device is unknown, and may be one of them.
 */
static bool may_straggle(const struct run *run)
{
	const char *device = provider_attribute(&run->adapter.provider_attr, "DAPPLE_DEVICE");

	return !device || !strncmp(device, "rxe", 3) || !strncmp(device, "siw", 3);
}

static bool await_pong(struct run *run, const struct exchange *exchange)
{
	const volatile uint8_t *flag = &run->exposed.bytes[exchange->length - 1];
	struct waiting wait = { .what = what };

	while (*flag != flag_of(exchange))
		if (!wait_spin(run, &wait))
			return false;
	atomic_thread_fence(memory_order_acquire);
	if (run->classic_peer && (run->server || !run->options.check_echo))
		return true;

	for (wait.start_ns = 0; !payload_is_right(run, exchange);) {
		if (!may_straggle(run))
			return fail(run,
				    "wrong data when the last byte of %s of %u bytes had landed%s",
				    what, exchange->length,
				    run->classic_peer ? "; has the server -D too?" : "");
		if (wait.start_ns && clock_ns() - wait.start_ns > STRAGGLER_PATIENCE_NS)
			return report_wrong_payload(run, exchange);
		if (!wait_spin(run, &wait))
			return false;
	}
	run->verified_bytes += exchange->length;
	return true;
}

/* What an earlier length left where the flag now goes must not pass for one. */
static bool clear_flag(struct run *run, uint32_t length)
{
	if (!control_take_turn(run))
		return false;
	run->exposed.bytes[length - 1] = 0;
	return control_take_turn(run);
}

static bool bounce(struct run *run, uint32_t length, uint64_t *serial)
{
	struct exchange exchange = { .length = length };
	bool ours = !run->classic_peer;
	struct tally tally = { 0 };

	if (run->stopping)
		return true;
	if (ours && !clear_flag(run, length))
		return false;

	uint64_t start = clock_ns();

	while (exchange.number < run->plan.burst && !run->stopping) {
		exchange.serial = (*serial)++;
		if (run->server ? !await_pong(run, &exchange) || !ping(run, &exchange)
				: !ping(run, &exchange) || !await_pong(run, &exchange))
			return false;
		if (++exchange.number % EXCHANGES_PER_TURN == 0 && ours && !control_take_turn(run))
			return false;
	}
	tally_add(&tally, UINT64_C(2) * exchange.number, length, start);
	tally_add(&run->tallies[PURPOSE_WRITE_PINGPONG], tally.transfers, length, start);
	if (run->plan.sweep_step != UNSET && run->round == 0) {
		print_tally(text_format("Size %u", length).text, &tally);
		classic_print_size(&tally);
	}
	return true;
}

/* The lengths, and their order, are a classic peer's. */
bool phase_write_pingpong(struct run *run)
{
	uint32_t step = run->plan.sweep_step;
	uint64_t serial = 0;

	if (step == UNSET)
		return bounce(run, run->plan.size, &serial);
	for (uint32_t length = step ? step : 1; length <= run->slot_size && !run->stopping;
	     length += step ? step : length) {
		if (length > 4 && !bounce(run, length - 1, &serial))
			return false;
		if (!bounce(run, length, &serial))
			return false;
		if (length > 1 && length < run->plan.size && !bounce(run, length + 1, &serial))
			return false;
	}
	return true;
}
