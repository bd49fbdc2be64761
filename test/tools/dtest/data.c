/* SPDX-License-Identifier: BSD-2-Clause */
/* What the transfers carry. Each has a pattern of its own, so that a lost or stale one shows. */
#include "test/tools/dtest/dtest.h"
#include "test/tools/support/pattern.h"

uint8_t *slot_at(const struct run *run, const struct buffer *buffer, uint32_t slot)
{
	return buffer->bytes + (size_t)slot * run->slot_size;
}

static uint64_t seed_of(const struct run *run, bool server, enum purpose purpose, uint64_t number)
{
	return ((run->round << 36) + number) << 4 | (uint64_t)purpose << 1 | server;
}

uint64_t own_seed(const struct run *run, enum purpose purpose, uint64_t number)
{
	return seed_of(run, run->server, purpose, number);
}

uint64_t peer_seed(const struct run *run, enum purpose purpose, uint64_t number)
{
	return seed_of(run, !run->server, purpose, number);
}

/* A classic peer prints what it gets as a string, and checks nothing. */
void data_fill(const struct run *run, uint8_t *bytes, const char *what, uint64_t seed)
{
	if (run->classic_peer)
		snprintf((char *)bytes, run->plan.size, "%s %s data",
			 run->server ? "server" : "client", what);
	else
		pattern_fill(bytes, run->plan.size, seed);
}

bool data_verify(struct run *run, const uint8_t *bytes, uint32_t length, const char *what,
		 uint64_t seed)
{
	size_t wrong;

	if (run->classic_peer)
		return true;
	if (!pattern_verify(bytes, length, seed, &wrong))
		return fail(run, "wrong data after %s: byte %zu of %u is 0x%02x, not 0x%02x", what,
			    wrong, length, bytes[wrong], pattern_byte(seed, wrong));
	run->verified_bytes += length;
	return true;
}
