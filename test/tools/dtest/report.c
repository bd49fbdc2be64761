/* SPDX-License-Identifier: BSD-2-Clause */
/* Saying what went wrong. */
#include <stdarg.h>
#include <string.h>

#include "test/tools/dtest/dtest.h"

bool fail(struct run *run, const char *format, ...)
{
	char message[2 * sizeof(struct text)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	fprintf(stderr, "dtest: %s\n", message);
	run->failed = true;
	return false;
}

bool fail_on_event(struct run *run, const char *what, DAT_EVD_HANDLE evd, const DAT_EVENT *event)
{
	run->culprit_evd = evd;
	run->culprit = *event;
	return fail(run, "waiting for %s: %s gave %s", what, run->event_call,
		    describe_with_cookie(event).text);
}

bool check_call(struct run *run, const char *name, DAT_RETURN ret)
{
	if (ret != DAT_SUCCESS)
		return fail(run, "%s: %s", name, describe_status(ret).text);
	if (run->options.verbose)
		printf("%s\n", name);
	return true;
}

bool finish_call(struct run *run, const char *name, DAT_RETURN ret)
{
	uint64_t elapsed = clock_ns() - run->call_start_ns;

	for (size_t i = 0; i < MAX_TIMED_CALLS; i++) {
		struct call_time *entry = &run->call_times[i];

		if (!entry->name || strcmp(entry->name, name) == 0) {
			entry->name = name;
			entry->calls++;
			entry->ns += elapsed;
			break;
		}
	}
	return check_call(run, name, ret);
}

static void report_evd(const struct run *run, const char *label, DAT_EVD_HANDLE evd)
{
	evd_drain_print_with(stdout, label, evd, evd == run->culprit_evd ? &run->culprit : NULL,
			     describe_with_cookie);
}

void report_evds(const struct run *run)
{
	if (!run->adapter.ia)
		return;
	report_evd(run, "ASYNC", run->adapter.async_evd);
	report_evd(run, "RECEIVE", run->receive_evd);
	report_evd(run, "REQUEST", run->request_evd);
}
