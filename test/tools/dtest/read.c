/* SPDX-License-Identifier: BSD-2-Clause */
/* Each end reads the other's buffer a few times. */
#include <string.h>

#include "test/tools/dtest/dtest.h"

#define READ_COUNT 4

static const char what[] = "RDMA read";

static bool read_slot(struct run *run, uint32_t slot)
{
	const struct request request = { .purpose = PURPOSE_READ,
					 .slot = slot,
					 .length = run->plan.size };
	uint8_t *destination = slot_at(run, &run->local, slot);

	if (!request_settle(run))
		return false;
	memset(destination, 0, request.length);

	uint64_t start = clock_ns();

	if (!request_post(run, request) || !request_settle(run))
		return false;
	tally_add(&run->tallies[PURPOSE_READ], 1, request.length, start);
	return data_verify(run, destination, request.length, what,
			   peer_seed(run, PURPOSE_READ, slot));
}

bool phase_read(struct run *run)
{
	uint32_t slots = run->slot_count < READ_COUNT ? 1 : READ_COUNT;

	for (uint32_t slot = 0; slot < slots; slot++)
		data_fill(run, slot_at(run, &run->exposed, slot), what,
			  own_seed(run, PURPOSE_READ, slot));
	if (!run->classic_peer && !control_take_turn(run))
		return false;
	for (uint32_t i = 0; i < READ_COUNT; i++)
		if (!read_slot(run, i % slots))
			return false;
	return control_take_turn(run);
}
