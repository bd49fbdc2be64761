/* SPDX-License-Identifier: BSD-2-Clause */
/* The report for programs: one object, on one line. */
#include <inttypes.h>

#include "test/tools/datstat/stat.h"
#include "test/tools/support/escape.h"

#define NUMBER(record, field) print_number(#field, (record)->field)
#define HANDLE(record, field) print_handle(#field, (record)->field)
#define TEXT(record, field) json_member(stdout, #field, (record)->field)

static const char *separator;

static void print_number(const char *name, uint64_t value)
{
	if (value == SNAPSHOT_UNKNOWN)
		printf("\"%s\": null, ", name);
	else
		printf("\"%s\": %" PRIu64 ", ", name, value);
}

static void print_handle(const char *name, uint64_t handle)
{
	if (handle)
		printf("\"%s\": \"%#" PRIx64 "\", ", name, handle);
	else
		printf("\"%s\": null, ", name);
}

static void open_list(const char *name)
{
	printf("\"%s\": [", name);
	separator = "";
}

static void open_element(void)
{
	printf("%s{", separator);
	separator = ", ";
}

static void close_with(const char *name, uint64_t value)
{
	printf("\"%s\": %" PRIu64 "}", name, value);
}

static void print_listener(const struct snapshot_listener *listener)
{
	open_element();
	HANDLE(listener, evd);
	close_with("qualifier", listener->qualifier);
}

static void print_ep(const struct snapshot_ep *ep, struct rates rates)
{
	open_element();
	HANDLE(ep, handle);
	json_member(stdout, "state", ep_state_name((DAT_EP_STATE)ep->state));
	TEXT(ep, peer);
	print_number("peer_pid", ep->peer_pid ? ep->peer_pid : SNAPSHOT_UNKNOWN);
	TEXT(ep, carrier);
	HANDLE(ep, request_evd);
	HANDLE(ep, receive_evd);
	HANDLE(ep, srq);
	NUMBER(ep, requests_posted);
	NUMBER(ep, requests_completed);
	NUMBER(ep, receives_posted);
	NUMBER(ep, receives_completed);
	NUMBER(ep, messages_received);
	NUMBER(ep, messages_waiting);
	NUMBER(ep, bytes_sent);
	NUMBER(ep, bytes_written);
	NUMBER(ep, bytes_read);
	NUMBER(ep, bytes_received);
	printf("\"rates\": {\"requests\": %.1f, \"messages\": %.1f, \"bytes_out\": %.1f, \"bytes_in\": %.1f}}",
	       rates.requests, rates.messages, rates.bytes_out, rates.bytes_in);
}

static void print_srq(const struct snapshot_srq *srq)
{
	open_element();
	HANDLE(srq, handle);
	NUMBER(srq, length);
	close_with("available", srq->available);
}

static void print_evd(const struct snapshot_evd *evd)
{
	open_element();
	HANDLE(evd, handle);
	json_member(stdout, "kinds", evd_kinds(evd).text);
	NUMBER(evd, length);
	NUMBER(evd, events);
	close_with("threshold", evd->threshold);
}

static void print_ending(const struct snapshot_ending *ending)
{
	open_element();
	TEXT(ending, peer);
	print_number("peer_pid", ending->peer_pid ? ending->peer_pid : SNAPSHOT_UNKNOWN);
	json_member(stdout, "event", ending_name(ending));
	TEXT(ending, reason);
	close_with("time", ending->time);
}

static void print_hint(const struct hint *hint)
{
	open_element();
	TEXT(hint, cause);
	HANDLE(hint, handle);
	fputs("\"text\": ", stdout);
	json_string(stdout, hint->text.text);
	putchar('}');
}

#define LIST(name, print)                                    \
	do {                                                 \
		open_list(#name);                            \
		for (uint64_t i = 0; i < now->ia->name; i++) \
			(print);                             \
		fputs("], ", stdout);                        \
	} while (0)

static void print_answer(const struct view *view)
{
	const struct snapshot *now = &view->answer;

	TEXT(now->ia, name);
	TEXT(now->ia, device);
	TEXT(now->ia, address);
	NUMBER(now->ia, regions);
	NUMBER(now->ia, registered_bytes);
	NUMBER(now->ia, unanswered_requests);
	LIST(listeners, print_listener(&now->listeners[i]));
	LIST(eps, print_ep(&now->eps[i], ep_rates(view, &now->eps[i])));
	LIST(srqs, print_srq(&now->srqs[i]));
	LIST(evds, print_evd(&now->evds[i]));
	LIST(endings, print_ending(&now->endings[i]));
}

void report_json(const struct sample *sample)
{
	fputs("{\"ias\": [", stdout);
	for (size_t i = 0; i < sample->count; i++) {
		const struct view *view = &sample->views[i];

		printf("%s{\"pid\": %d, \"answered\": %s, ", i ? ", " : "", view->pid,
		       view->silence ? "false" : "true");
		json_member(stdout, "command", view->command.text);
		if (!view->silence)
			print_answer(view);
		open_list("hints");
		for_each_hint(sample, view, print_hint);
		fputs("]}", stdout);
	}
	puts("]}");
}
