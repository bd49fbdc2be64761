/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The client keeps one connection to the server, on which it orders each case and the two swap
 * their outcomes. Each case gets another, for its two sides to talk over.
 */
#include "test/conformance/harness/ends.h"

#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "test/conformance/harness/identity.h"
#include "test/tools/support/side_channel.h"

#define GREETING "datconform " PACKAGE_VERSION ", protocol 2"

enum {
	GREETING_TIME_MS = 10000,
	SCALE_UNIT = 1000,
};

/* Big-endian. An empty name ends the run. */
struct order {
	char name[CASE_NAME_SIZE];
	uint64_t seed, timeout_scale;
};

struct outcome {
	uint8_t verdict, phase, abandoned;
	char detail[DETAIL_SIZE], output[OUTPUT_SIZE];
};

static int control = -1;
static struct text error;
static struct outcome own;
static uint64_t own_time;

static int checked(int fd)
{
	if (fd < 0)
		errx(EXIT_CANNOT_RUN, "%s", error.text);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ true }, sizeof(int));
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ true }, sizeof(int));
	return fd;
}

static void require(bool transferred)
{
	if (!transferred)
		errx(EXIT_CANNOT_RUN, "the other end is lost: %s", error.text);
}

static bool swap_greetings(int fd)
{
	char ours[32] = GREETING, theirs[sizeof(ours)];

	return side_channel_send(fd, ours, sizeof(ours), &error) &&
	       side_channel_receive(fd, theirs, sizeof(theirs), GREETING_TIME_MS, &error) &&
	       !memcmp(ours, theirs, sizeof(ours));
}

static void swap_identities(void)
{
	struct {
		char summary[FACT_SIZE];
		uint8_t is_lenient;
	} ours = { .is_lenient = identity->active_is_lenient }, theirs;

	memcpy(ours.summary, identity->summary, sizeof(ours.summary));
	require(side_channel_send(control, &ours, sizeof(ours), &error) &&
		side_channel_receive(control, &theirs, sizeof(theirs), GREETING_TIME_MS, &error));
	theirs.summary[FACT_SIZE - 1] = '\0';
	identity_note_peer(theirs.summary, theirs.is_lenient);
}

static bool keep_outcome(const struct result *result)
{
	own = (struct outcome){ .verdict = (uint8_t)result->verdict,
				.phase = (uint8_t)result->phase,
				.abandoned = result->abandoned };
	snprintf(own.detail, sizeof(own.detail), "%s", result->detail);
	snprintf(own.output, sizeof(own.output), "%s", result->output);
	own_time = result->microseconds;
	return true;
}

/* The outcome that weighs more explains the case. */
static int weight(const struct outcome *outcome)
{
	if (outcome->verdict == VERDICT_PASS)
		return 0;
	return outcome->abandoned ? 1 : outcome->verdict == VERDICT_SKIP ? 2 : 3;
}

static bool run_side(const struct test_case *test, int link, result_handler *handle)
{
	char detail[2 * DETAIL_SIZE], output[2 * OUTPUT_SIZE];
	struct outcome other;

	fcntl(link, F_SETFL, 0);
	runner_run_side(test, !settings.is_server, link, keep_outcome);
	require(side_channel_send(control, &own, sizeof(own), &error) &&
		side_channel_receive(control, &other, sizeof(other), SIDE_CHANNEL_FOREVER, &error));
	if (other.verdict > VERDICT_SKIP || other.phase > PHASE_TEARDOWN)
		errx(EXIT_CANNOT_RUN, "the other end sent a verdict that does not exist");

	const struct outcome *heavier = weight(&other) > weight(&own) ? &other : &own;
	bool both = weight(&other) == weight(&own) && own.verdict == VERDICT_FAIL;

	snprintf(detail, sizeof(detail), "%.*s%.*s", DETAIL_SIZE - 1, heavier->detail,
		 both ? DETAIL_SIZE - 1 : 0, other.detail);
	snprintf(output, sizeof(output), "%s%.*s", own.output, OUTPUT_SIZE - 1, other.output);
	return handle(
		&(struct result){ .test = test,
				  .verdict = heavier->verdict,
				  .phase = both ? MIN(own.phase, other.phase) : heavier->phase,
				  .seed = settings.seed,
				  .microseconds = own_time,
				  .detail = detail,
				  .output = output });
}

static const struct test_case *take_order(void)
{
	struct order order;

	require(side_channel_receive(control, &order, sizeof(order), SIDE_CHANNEL_FOREVER, &error));
	if (!order.name[0])
		return NULL;
	settings.seed = be64toh(order.seed);

	double scale = (double)be64toh(order.timeout_scale) / SCALE_UNIT;

	if (scale > settings.timeout_scale && scale <= MAX_TIMEOUT_SCALE)
		settings.timeout_scale = scale;
	for (size_t i = 0; i < settings.chosen_count; i++)
		if (!strncmp(settings.chosen[i]->name, order.name, sizeof(order.name)))
			return settings.chosen[i];
	errx(EXIT_CANNOT_RUN, "the client asked for a case that this build lacks");
}

static int accept_client(int listener)
{
	for (;;) {
		int fd = checked(side_channel_accept(listener, &error));

		if (swap_greetings(fd))
			return fd;
		warnx("ignoring a client that is not " GREETING);
		close(fd);
	}
}

void ends_serve(const struct sockaddr *ia_address, result_handler *handle)
{
	int listener = checked(side_channel_listen(ia_address, settings.port, &error));

	fprintf(stderr, "Waiting for a client on port %u\n", settings.port);
	control = accept_client(listener);
	swap_identities();
	for (const struct test_case *test; (test = take_order());)
		run_side(test, accept_client(listener), handle);
	close(listener);
}

static int connect_to_server(void)
{
	int fd = checked(side_channel_connect(settings.server_host, settings.port, &error));

	if (!swap_greetings(fd))
		errx(EXIT_CANNOT_RUN,
		     "what listens at %s, port %u, is not " GREETING ", or is busy",
		     settings.server_host, settings.port);
	return fd;
}

void ends_connect(void)
{
	control = connect_to_server();
	swap_identities();
}

static void send_order(const char *name)
{
	struct order order = {
		.seed = htobe64(settings.seed),
		.timeout_scale = htobe64((uint64_t)(settings.timeout_scale * SCALE_UNIT)),
	};

	snprintf(order.name, sizeof(order.name), "%s", name);
	require(side_channel_send(control, &order, sizeof(order), &error));
}

bool ends_run(const struct test_case *const *tests, size_t count, result_handler *handle)
{
	for (size_t i = 0; i < count; i++) {
		send_order(tests[i]->name);
		if (!run_side(tests[i], connect_to_server(), handle))
			return false;
	}
	return true;
}

void ends_finish(void)
{
	send_order("");
}
