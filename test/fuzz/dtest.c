// SPDX-License-Identifier: BSD-2-Clause
/* What dtest hears from its peer before it moves data: the plan, and the server's greeting. */
#include "test/tools/dtest/dtest.h"

#include <string.h>
#include <unistd.h>

#include "test/fuzz/fuzz.h"

/* Nothing that is called here reports by itself. */
bool fail(struct run *run, const char *format, ...)
{
	(void)run;
	unit_abandon(__FILE__, __LINE__, format);
}

static void hear_plan(const uint8_t data[PRIVATE_DATA_SIZE])
{
	uint8_t reply[PRIVATE_DATA_SIZE];
	struct plan plan, echo;

	if (!plan_decode(&plan, data))
		return;
	plan_apply_defaults(&plan);
	REQUIRE(plan.mode <= MODE_WRITE_PINGPONG && plan.size >= 1 && plan.size <= MAX_SIZE &&
		plan.burst <= MAX_COUNT);
	plan_encode(&plan, reply);
	REQUIRE(plan_decode(&echo, reply) && !memcmp(&echo, &plan, sizeof(plan)));
}

static void hear_greeting(const uint8_t *data, size_t size)
{
	struct run run = { .options.host = "the peer" };
	struct text error = { 0 };
	int ends[2];

	REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	REQUIRE(write(ends[0], data, size) == (ssize_t)size && !close(ends[0]));
	if (greeting_read(&run, ends[1], &error))
		REQUIRE(*run.server_ia_name && (run.server_address.any.sa_family == AF_INET ||
						run.server_address.any.sa_family == AF_INET6));
	else
		REQUIRE(*error.text);
	close(ends[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size >= PRIVATE_DATA_SIZE) {
		hear_plan(data);
		hear_greeting(data + PRIVATE_DATA_SIZE, MIN(size - PRIVATE_DATA_SIZE, 256));
	}
	return 0;
}
