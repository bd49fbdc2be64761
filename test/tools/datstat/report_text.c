/* SPDX-License-Identifier: BSD-2-Clause */
/* The report for people: a block for each IA, which ends with what looks stuck. */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "test/tools/datstat/stat.h"
#include "test/tools/support/escape.h"

struct text evd_kinds(const struct snapshot_evd *evd)
{
	static const struct {
		DAT_EVD_FLAGS flag;
		const char *name;
	} kinds[] = {
		{ DAT_EVD_DTO_FLAG, "dto" },
		{ DAT_EVD_RMR_BIND_FLAG, "rmr-bind" },
		{ DAT_EVD_CONNECTION_FLAG, "connection" },
		{ DAT_EVD_CR_FLAG, "cr" },
		{ DAT_EVD_ASYNC_FLAG, "async" },
		{ DAT_EVD_SOFTWARE_FLAG, "software" },
	};
	struct text list = { "" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (evd->flags & kinds[i].flag)
			list = text_format("%s%s%s", list.text, *list.text ? "," : "",
					   kinds[i].name);
	return list;
}

const char *ending_name(const struct snapshot_ending *ending)
{
	return ending->event ? event_name((DAT_EVENT_NUMBER)ending->event) : "no event";
}

static const char *without(const char *prefix, const char *name)
{
	return strncmp(name, prefix, strlen(prefix)) ? name : name + strlen(prefix);
}

static void print_text(const char *before, const char *text)
{
	fputs(before, stdout);
	print_on_one_line(stdout, text);
}

static void print_peer(const char *before, const char *peer, uint64_t pid)
{
	print_text(before, peer);
	if (pid)
		printf(" (pid %" PRIu64 ")", pid);
}

static struct text amount(double bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB" };
	size_t unit = 0;

	for (; bytes >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= 1024;
	return text_format("%.*f %s", unit ? 1 : 0, bytes, units[unit]);
}

static struct text place(const char *kind, uint64_t handle)
{
	return handle ? text_format("%s %#" PRIx64, kind, handle) : text_format("no %s", kind);
}

static void print_rates(struct rates rates)
{
	printf("    each second: %.0f requests, %s out; %.0f messages, %s in\n", rates.requests,
	       amount(rates.bytes_out).text, rates.messages, amount(rates.bytes_in).text);
}

static void print_ep(const struct snapshot_ep *ep)
{
	printf("  EP %#" PRIx64 " %s", ep->handle,
	       without("DAT_EP_STATE_", ep_state_name((DAT_EP_STATE)ep->state)));
	if (*ep->peer)
		print_peer(", peer ", ep->peer, ep->peer_pid);
	if (*ep->carrier)
		print_text(" by ", ep->carrier);
	printf("\n    requests: %" PRIu64 " posted, %" PRIu64
	       " completed; %s sent, %s written, %s read; to %s\n",
	       ep->requests_posted, ep->requests_completed, amount((double)ep->bytes_sent).text,
	       amount((double)ep->bytes_written).text, amount((double)ep->bytes_read).text,
	       place("EVD", ep->request_evd).text);
	if (ep->srq)
		printf("    receives: from %s, %" PRIu64 " completed", place("SRQ", ep->srq).text,
		       ep->messages_received);
	else
		printf("    receives: %" PRIu64 " posted, %" PRIu64 " completed",
		       ep->receives_posted, ep->receives_completed);
	printf("; %s received", amount((double)ep->bytes_received).text);
	if (ep->messages_waiting != SNAPSHOT_UNKNOWN)
		printf("; messages waiting: %" PRIu64, ep->messages_waiting);
	printf("; to %s\n", place("EVD", ep->receive_evd).text);
}

static void print_evd(const struct snapshot_evd *evd)
{
	printf("  EVD %#" PRIx64 " (%s): holds %" PRIu64 " of %" PRIu64 "%s%s\n", evd->handle,
	       evd_kinds(evd).text, evd->events, evd->length,
	       evd->events > evd->length ? " (it has overflowed, and lost nothing)" : "",
	       evd->threshold ? "; a thread waits on it" : "");
}

static void print_ending(const struct snapshot_ending *ending)
{
	const time_t when = (time_t)ending->time;
	const struct tm *parts = localtime(&when);
	char stamp[32] = "?";

	if (parts)
		strftime(stamp, sizeof(stamp), "%F %T", parts);
	printf("  Ended %s, %s", stamp, without("DAT_CONNECTION_EVENT_", ending_name(ending)));
	print_peer(", peer ", ending->peer, ending->peer_pid);
	print_text(": ", ending->reason);
	putchar('\n');
}

static void print_hint(const struct hint *hint)
{
	printf("  => %s: %s\n",
	       hint->handle ? place(hint->kind, hint->handle).text : "This process",
	       hint->text.text);
}

static void print_answer(const struct view *view, bool with_rates)
{
	const struct snapshot *now = &view->answer;

	print_text(": IA ", now->ia->name);
	print_text(" on ", now->ia->device);
	print_text(", address ", now->ia->address);
	printf("\n  Registered: %s; LMRs: %" PRIu64 "\n",
	       amount((double)now->ia->registered_bytes).text, now->ia->regions);
	for (uint64_t i = 0; i < now->ia->listeners; i++)
		printf("  Listening on qualifier %" PRIu64 "; to %s\n", now->listeners[i].qualifier,
		       place("EVD", now->listeners[i].evd).text);
	for (uint64_t i = 0; i < now->ia->eps; i++) {
		print_ep(&now->eps[i]);
		if (with_rates)
			print_rates(ep_rates(view, &now->eps[i]));
	}
	for (uint64_t i = 0; i < now->ia->srqs; i++)
		printf("  SRQ %#" PRIx64 ": holds %" PRIu64 " of %" PRIu64 "\n",
		       now->srqs[i].handle, now->srqs[i].available, now->srqs[i].length);
	for (uint64_t i = 0; i < now->ia->evds; i++)
		print_evd(&now->evds[i]);
	for (uint64_t i = 0; i < now->ia->endings; i++)
		print_ending(&now->endings[i]);
}

void report_text(const struct sample *sample, bool with_rates)
{
	for (size_t i = 0; i < sample->count; i++) {
		const struct view *view = &sample->views[i];

		printf("Process %d", view->pid);
		print_text(" (", view->command.text);
		putchar(')');
		if (view->silence)
			putchar('\n');
		else
			print_answer(view, with_rates);
		for_each_hint(sample, view, print_hint);
		putchar('\n');
	}
}
