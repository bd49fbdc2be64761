/* SPDX-License-Identifier: BSD-2-Clause */
/* datstat: asks running processes about their IAs, and points out what looks stuck. */
#ifndef TEST_TOOLS_DATSTAT_STAT_H
#define TEST_TOOLS_DATSTAT_STAT_H

#include <sys/types.h>
#include <sys/un.h>

#include "dat/common/snapshot.h"
#include "test/tools/support/describe.h"
#include "test/tools/support/tool.h"

/* One IA at one moment. */
struct view {
	struct sockaddr_un socket;
	socklen_t socket_size;
	pid_t pid;
	struct text command;
	bool is_stopped;
	const char *silence;	/* why there is no answer, or NULL */
	struct snapshot answer; /* its texts end in NUL, but may hold anything */
	uint64_t time_ns;
	const struct view *before; /* the same IA in the sample before, if it answered in both */
};

struct sample {
	struct view *views; /* by pid */
	size_t count;
	pid_t stopped_neighbour; /* a stopped process with an IA, whether it was asked for or not */
	bool was_refused;	 /* an IA that was asked for is another user's */
};

/* sample.c. With a pid of 0, every process that this user may see. */
void enter_network_of(pid_t pid);
struct sample sample_take(pid_t pid, const struct sample *before);
void sample_free(struct sample *sample);
bool process_is_stopped(pid_t pid);
/* These give NULL for an object that the sample before did not have. */
const struct snapshot_ep *ep_before(const struct view *view, const struct snapshot_ep *ep);
const struct snapshot_evd *evd_before(const struct view *view, const struct snapshot_evd *evd);

/* Each second, since the sample before. */
struct rates {
	double requests, messages, bytes_out, bytes_in;
};

struct rates ep_rates(const struct view *view, const struct snapshot_ep *ep);

/* hints.c */
struct hint {
	const char *cause;
	const char *kind; /* of the object, if there is a handle */
	uint64_t handle;
	struct text text;
};

typedef void hint_printer(const struct hint *hint);
void for_each_hint(const struct sample *sample, const struct view *view, hint_printer *print);

/* report_text.c and report_json.c */
void report_text(const struct sample *sample, bool with_rates);
void report_json(const struct sample *sample);
struct text evd_kinds(const struct snapshot_evd *evd);
const char *ending_name(const struct snapshot_ending *ending);

#endif
