/* SPDX-License-Identifier: BSD-2-Clause */
/* datperf: measures a DAT provider through the public API. Any failure ends the process. */
#ifndef TEST_TOOLS_DATPERF_PERF_H
#define TEST_TOOLS_DATPERF_PERF_H

#include <stdnoreturn.h>

#include <dat2/udat.h>
#include <dat2/dat_ib_extensions.h>

#include "test/tools/support/adapter.h"
#include "test/tools/support/must.h"
#include "test/tools/support/tool.h"

enum test {
	TEST_LATENCY,
	TEST_STREAM,
	TEST_REGISTER,
	TEST_CONNECT,
	TESTS
};

enum op {
	OP_SEND,
	OP_WRITE,
	OP_READ,
	OP_ATOMIC,
	OPS
};

enum waiting {
	WAITING_POLL,
	WAITING_BLOCK,
	WAITING_SPIN,  /* a target watches its memory, and makes no call */
	WAITING_YIELD, /* after each empty poll */
	WAITINGS
};

extern const char *const test_names[TESTS + 1], *const op_names[OPS + 1],
							*const waiting_names[WAITINGS + 1];

enum {
	SIZES_MAX = 32,
	SIZE_MAX_BYTES = 1 << 30,
	WINDOW_MAX = 4096,
	CONNECTIONS_MAX = 100000,
	SAMPLES_MAX = 1 << 23,
	THREADS_MAX = 1024,
	PAUSE_MAX_US = 1000000,
};

/* One measurement. */
struct job {
	enum test test;
	enum op op;
	enum waiting waiting;
	uint32_t size, window;
	uint32_t connections, idle; /* the former take turns; the latter share their EVDs */
	uint32_t pause_us;	    /* before each operation of the latency test */
	bool mapped;

	/* With threads, all is in one process, and each thread sends between two EPs of its own. */
	uint32_t threads;
	uint32_t beside; /* the size of the writes that one more thread streams, or 0 */
	bool separate;	 /* each has an IA of its own */
};

struct options {
	const char *ia_name, *server_host;
	bool is_server, json;
	uint16_t port;
	int cpus[2]; /* the client's and the server's, or -1 */
	uint64_t duration_ms;
	unsigned tests, ops; /* sets */
	uint32_t sizes[SIZES_MAX];
	size_t size_count;
	struct job job; /* what all have in common */
};

/* Times are per operation; for a ping-pong, one way. 0 stands for what was not measured. */
struct result {
	uint64_t operations;
	double mean_ns, median_ns, p99_ns;
	double resident_bytes; /* for each connection */
	const char *skipped;   /* why */
};

/* Registered as one, and followed by the source and the sink. */
struct memory {
	_Alignas(64) uint64_t counter;
	uint64_t fetched;
	_Alignas(64) uint8_t finished;
};

/* One of the two processes. */
struct end {
	bool is_client;
	int channel;
	struct adapter adapter;
	DAT_PZ_HANDLE pz;
	DAT_EVD_HANDLE requests, receives, connection_events;
	DAT_PSP_HANDLE psp;
	DAT_CONN_QUAL qualifier; /* the server's */
	struct sockaddr_storage server_address;
	bool has_atomics, has_late_receive; /* at both ends */

	/* For the job in hand. */
	struct job job;
	DAT_EP_HANDLE *eps;
	struct memory *memory;
	size_t memory_size;
	uint8_t *source, *sink;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT key;
	DAT_RMR_TRIPLET peer_memory;
};

/* options.c */
void options_parse(struct options *options, int argc, char **argv);

/* end.c */
void end_open(struct end *end, const char *ia_name);
/* The same, on an adapter that is open already. */
void end_open_on(struct end *end, const struct adapter *adapter);
void end_meet(struct end *end);
/* Gives the value that the other end passed or, if there is none, its own. */
uint64_t end_swap(const struct end *end, uint64_t value);
void end_prepare(struct end *end);
void end_connect(struct end *end);
/* Connects the first EP to a second one of the same end. */
void end_connect_within(struct end *end);
void end_release(struct end *end);

/* traffic.c. Each loop is for both ends; the client's fills in the times. */
void post_receive(const struct end *end, uint32_t connection);
/* One empty message each way on every connection. */
void greet_all(const struct end *end);
void run_latency(const struct end *end, uint64_t count, uint32_t *times);
void run_after_pauses(const struct end *end, uint64_t count, uint32_t *times);
void run_stream(const struct end *end, uint64_t count);
/* For an end that is connected to itself: one operation, with all its completions. */
void move_within(const struct end *end);

/* measure.c */
struct result measure(struct end *end, uint64_t duration_ms);
/* Sorts the times. */
void set_percentiles(struct result *result, uint32_t *times, uint64_t count, double ways);

/* threads.c */
void run_threads(const struct options *options);

/* report.c */
void report_begin(const struct options *options, const char *ia_name);
void report_result(const struct options *options, const struct job *job,
		   const struct result *result);
void report_end(const struct options *options);

#endif
