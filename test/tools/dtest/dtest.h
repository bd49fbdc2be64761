/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The state of one end of a run, and the steps that work on it.
 *
 * A "classic" peer is DAPL 2.1.10's dtest, which fixes the order of messages. Two of ours keep that
 * order and add turns to it, in which they verify the data and agree when to stop.
 *
 * A function that returns false has already reported why, through fail().
 */
#ifndef TEST_TOOLS_DTEST_DTEST_H
#define TEST_TOOLS_DTEST_DTEST_H

#include <netinet/in.h>

#include <dat2/udat.h>
#include <dat2/dat_ib_extensions.h>

#include "test/tools/dtest/options.h"
#include "test/tools/support/adapter.h"
#include "test/tools/support/tool.h"

/* At most two messages are ever on their way to one end. */
#define RECEIVE_DEPTH 4
#define MAX_TIMED_CALLS 24

/* Why an operation was posted. It goes into the cookie and into the seed of its data. */
enum purpose {
	PURPOSE_RECEIVE = 1,
	PURPOSE_CONTROL,
	PURPOSE_WRITE,
	PURPOSE_WRITE_IMMEDIATE,
	PURPOSE_READ,
	PURPOSE_MESSAGE,
	PURPOSE_WRITE_PINGPONG,
	PURPOSE_COUNT,
};

struct buffer {
	uint8_t *bytes;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT lmr_context;
	DAT_RMR_CONTEXT rmr_context;
};

/* Big-endian. A classic peer's ends before stop. */
struct control_message {
	uint64_t address;
	uint32_t length;
	uint32_t rmr_context;
	uint64_t stop;
};

struct tally {
	uint64_t transfers;
	uint64_t bytes;
	uint64_t ns;
};

struct call_time {
	const char *name;
	unsigned int calls;
	uint64_t ns;
};

union ia_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct run {
	struct options options;
	struct plan plan;
	union ia_address server_address;
	char server_ia_name[DAT_NAME_MAX_LENGTH];

	struct adapter adapter;
	DAT_PZ_HANDLE pz;
	DAT_CNO_HANDLE cno;
	DAT_EVD_HANDLE cr_evd;
	DAT_EVD_HANDLE connection_evd;
	DAT_EVD_HANDLE receive_evd;
	DAT_EVD_HANDLE request_evd;
	DAT_PSP_HANDLE psp;
	DAT_EP_HANDLE ep;

	struct buffer control; /* the peer's first control message, then each of ours */
	struct buffer inbox;   /* every later message */
	struct buffer local;   /* slots that we write or send from, and read into */
	struct buffer exposed; /* slots that the peer writes and reads */
	uint32_t slot_size;
	uint32_t slot_count;
	DAT_RMR_TRIPLET remote; /* the peer's exposed buffer */

	uint32_t request_depth;
	uint64_t requests_posted;
	uint32_t suppressed_in_a_row;
	DAT_UINT64 awaited_cookie; /* of the one request whose completion is due, or 0 */
	uint32_t awaited_length;
	uint64_t receives_posted;
	uint64_t receives_completed;

	uint64_t start_ns;
	uint64_t round;

	struct tally tallies[PURPOSE_COUNT];
	uint64_t verified_bytes;
	uint64_t call_start_ns;
	struct call_time call_times[MAX_TIMED_CALLS];
	DAT_EVD_HANDLE culprit_evd; /* where the event that ended the run was taken from */
	DAT_EVENT culprit;
	const char *event_call; /* the call that last looked for an event */

	bool server;
	bool classic_peer;
	bool closing_event_due;
	bool stopping; /* both ends have agreed that this round is the last */
	bool failed;
};

/* report.c */
bool fail(struct run *run, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool fail_on_event(struct run *run, const char *what, DAT_EVD_HANDLE evd, const DAT_EVENT *event);
bool check_call(struct run *run, const char *name, DAT_RETURN ret);
bool finish_call(struct run *run, const char *name, DAT_RETURN ret);
void report_evds(const struct run *run);

/* Makes a set-up call, times it, and names it if it fails. */
#define CALL(run, function, ...) \
	((run)->call_start_ns = clock_ns(), finish_call(run, #function, function(__VA_ARGS__)))

/* results.c */
void tally_add(struct tally *tally, uint64_t transfers, uint32_t size, uint64_t start_ns);
void print_tally(const char *name, const struct tally *tally);
void print_plan(const struct run *run);
void print_results(const struct run *run);
void print_call_times(const struct run *run);

/* classic_lines.c */
void classic_print_listening(void);
void classic_print_connected(void);
void classic_print_size(const struct tally *tally);
void classic_print_results(const struct run *run);
void classic_print_times(const struct run *run);
void classic_print_verdict(const struct run *run);

/* resources.c */
bool resources_create(struct run *run);
bool endpoint_create(struct run *run);
bool buffers_create(struct run *run);
void resources_release(struct run *run);

/* greeting.c */
bool greeting_send(struct run *run, int listener);
bool greeting_receive(struct run *run);
bool greeting_read(struct run *run, int fd, struct text *error);

/* connection.c */
bool connection_accept(struct run *run);
bool connection_request(struct run *run);
bool connection_close(struct run *run);
void connection_abort(struct run *run);

/* wait.c */
struct waiting {
	const char *what;
	uint64_t start_ns; /* 0 until the wait proves to be a long one */
	unsigned int spins;
	bool hinted;
};

enum outcome {
	OUTCOME_EVENT,
	OUTCOME_NOTHING_YET,
	OUTCOME_FAILED,
};

enum outcome wait_briefly(struct run *run, DAT_EVD_HANDLE evd, DAT_EVENT *event,
			  struct waiting *wait);
bool wait_for_event(struct run *run, DAT_EVD_HANDLE evd, DAT_EVENT *event, const char *what);
bool wait_spin(struct run *run, struct waiting *wait);

/* post.c */
struct request {
	enum purpose purpose;
	uint32_t slot;
	uint32_t length;
	uint32_t immediate;
	bool suppress;
};

struct text describe_with_cookie(const DAT_EVENT *event);
bool request_post(struct run *run, struct request request);
bool request_settle(struct run *run);
bool receive_post(struct run *run, const struct buffer *buffer, uint32_t length);
bool receive_complete(struct run *run, const char *what, uint32_t length, DAT_EVENT *event);
bool receive_next(struct run *run, const char *what, uint32_t length, DAT_EVENT *event);
uint32_t inbox_size(const struct run *run);

/* control.c */
bool control_exchange_buffers(struct run *run);
bool control_take_turn(struct run *run);
bool wants_to_stop(const struct run *run);

/* data.c */
uint8_t *slot_at(const struct run *run, const struct buffer *buffer, uint32_t slot);
uint64_t own_seed(const struct run *run, enum purpose purpose, uint64_t number);
uint64_t peer_seed(const struct run *run, enum purpose purpose, uint64_t number);
void data_fill(const struct run *run, uint8_t *bytes, const char *what, uint64_t seed);
bool data_verify(struct run *run, const uint8_t *bytes, uint32_t length, const char *what,
		 uint64_t seed);

/* The phases of a round, a file each. */
bool phase_write(struct run *run);
bool phase_read(struct run *run);
bool phase_message_pingpong(struct run *run);
bool phase_write_pingpong(struct run *run);

#endif
