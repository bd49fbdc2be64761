// SPDX-License-Identifier: BSD-2-Clause
/*
 * Usage: pair IA STORY. A server and its child, the client, connect and act out a story. Most
 * stories end in a hang, and then each side prints its pid and waits to be killed.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/tools/support/adapter.h"
#include "test/tools/support/must.h"
#include "test/tools/support/tool.h"

enum {
	MESSAGES = 3,
	MESSAGE_SIZE = 100,
	PATIENCE_US = 60000000
};

static bool is_server;
static struct adapter adapter;
static DAT_EVD_HANDLE connections, completions;
static DAT_EP_HANDLE ep;
static char buffer[4096] = "a secret payload";
static DAT_LMR_TRIPLET segment;
static int channel; /* to the other side */

static void tell(const void *data, size_t size)
{
	if (write(channel, data, size) != (ssize_t)size)
		err(EXIT_FAILURE, "write");
}

static void hear(void *data, size_t size)
{
	if (read(channel, data, size) != (ssize_t)size)
		errx(EXIT_FAILURE, "the other side has gone");
}

static void meet(void)
{
	char byte = 0;

	tell(&byte, 1);
	hear(&byte, 1);
}

static DAT_EVENT await(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER number)
{
	DAT_EVENT event;
	DAT_COUNT more;

	must(dat_evd_wait(evd, PATIENCE_US, 1, &event, &more));
	if (event.event_number != number ||
	    (evd == completions && event.event_data.dto_completion_event_data.status))
		errx(EXIT_FAILURE, "an unexpected event");
	return event;
}

static void set_up(const char *name)
{
	const DAT_REGION_DESCRIPTION region = { .for_va = buffer };
	DAT_PZ_HANDLE pz;
	DAT_LMR_HANDLE lmr;
	struct text error;

	if (!adapter_open(&adapter, name, &error))
		errx(EXIT_FAILURE, "%s", error.text);
	must(dat_pz_create(adapter.ia, &pz));
	must(dat_evd_create(adapter.ia, 8, NULL, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG,
			    &connections));
	must(dat_evd_create(adapter.ia, 16, NULL, DAT_EVD_DTO_FLAG, &completions));
	must(dat_ep_create(adapter.ia, pz, completions, completions, connections, NULL, &ep));
	must(dat_lmr_create(adapter.ia, DAT_MEM_TYPE_VIRTUAL, region, sizeof(buffer), pz,
			    DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &lmr, &segment.lmr_context, NULL,
			    NULL, &segment.virtual_address));
	segment.segment_length = MESSAGE_SIZE;
}

static void connect_pair(void)
{
	struct {
		struct sockaddr_in6 address;
		DAT_CONN_QUAL qualifier;
	} contact;
	DAT_PSP_HANDLE psp;

	if (is_server) {
		must(dat_psp_create_any(adapter.ia, &contact.qualifier, connections,
					DAT_PSP_CONSUMER_FLAG, &psp));
		memcpy(&contact.address, adapter.ia_attr.ia_address_ptr, sizeof(contact.address));
		tell(&contact, sizeof(contact));

		const DAT_EVENT request = await(connections, DAT_CONNECTION_REQUEST_EVENT);

		must(dat_cr_accept(request.event_data.cr_arrival_event_data.cr_handle, ep, 0,
				   NULL));
	} else {
		hear(&contact, sizeof(contact));
		must(dat_ep_connect(ep, (DAT_IA_ADDRESS_PTR)&contact.address, contact.qualifier,
				    PATIENCE_US, 0, NULL, DAT_QOS_BEST_EFFORT, 0));
	}
	await(connections, DAT_CONNECTION_EVENT_ESTABLISHED);
}

static void post_all(DAT_RETURN (*post)(DAT_EP_HANDLE, DAT_COUNT, DAT_LMR_TRIPLET *, DAT_DTO_COOKIE,
					DAT_COMPLETION_FLAGS))
{
	for (int i = 1; i <= MESSAGES; i++)
		must(post(ep, 1, &segment, (DAT_DTO_COOKIE){ .as_64 = i }, 0));
}

static void take_all(void)
{
	for (int i = 0; i < MESSAGES; i++)
		await(completions, DAT_DTO_COMPLETION_EVENT);
}

static void send_to_receives(void)
{
	if (is_server)
		post_all(dat_ep_post_recv);
	meet();
	if (!is_server) {
		post_all(dat_ep_post_send);
		take_all();
	}
}

static void transfer(void)
{
	send_to_receives();
	if (is_server)
		take_all();
}

static void announce(void)
{
	printf("%s %d\n", is_server ? "server" : "client", getpid());
	fflush(stdout);
}

static void hang_on(DAT_EVD_HANDLE evd, DAT_COUNT threshold)
{
	DAT_EVENT event;
	DAT_COUNT more;

	announce();
	for (;;)
		must(dat_evd_wait(evd, DAT_TIMEOUT_INFINITE, threshold, &event, &more));
}

static void idle(void)
{
	transfer();
	if (is_server)
		post_all(dat_ep_post_recv);
	hang_on(completions, 1);
}

static void no_receive(void)
{
	if (!is_server)
		post_all(dat_ep_post_send);
	hang_on(completions, 1);
}

/* Until the window is full. */
static void flood(void)
{
	DAT_EVENT event;
	DAT_COUNT more;

	if (is_server)
		hang_on(completions, 1);
	announce();
	for (;;) {
		must(dat_ep_post_send(ep, 1, &segment, (DAT_DTO_COOKIE){ 0 }, 0));
		must(dat_evd_wait(completions, DAT_TIMEOUT_INFINITE, 1, &event, &more));
	}
}

static void wrong_evd(void)
{
	send_to_receives();
	hang_on(connections, 1);
}

static void high_threshold(void)
{
	send_to_receives();
	hang_on(completions, MESSAGES + 1);
}

static void busy(void)
{
	announce();
	for (;;)
		transfer();
}

static void finish(void)
{
	transfer();
	meet();
	if (!is_server)
		must(dat_ep_disconnect(ep, DAT_CLOSE_GRACEFUL_FLAG));
	await(connections, DAT_CONNECTION_EVENT_DISCONNECTED);
}

static void ended(void)
{
	finish();
	hang_on(completions, 1);
}

/* Its stdin, stdout and stderr are closed. A message must not go into anything of the library's. */
static void daemon_logs(void)
{
	DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
	DAT_IA_HANDLE none;

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			exit(10 + fd);
	if (dat_ia_open("misspelt", 8, &async, &none) == DAT_SUCCESS)
		exit(EXIT_FAILURE);
	finish();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*act)(void);
	} stories[] = {
		{ "idle", idle },	    { "no-receive", no_receive },
		{ "wrong-evd", wrong_evd }, { "high-threshold", high_threshold },
		{ "busy", busy },	    { "finish", finish },
		{ "ended", ended },	    { "daemon", daemon_logs },
		{ "flood", flood },
	};
	void (*act)(void) = NULL;
	int ends[2], status = 0;

	for (size_t i = 0; argc == 3 && i < ARRAY_SIZE(stories); i++)
		if (!strcmp(argv[2], stories[i].name))
			act = stories[i].act;
	if (!act || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends))
		errx(EXIT_USAGE, "usage: pair IA STORY");
	is_server = fork() != 0;
	if (!is_server)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	channel = ends[is_server];
	close(ends[!is_server]);
	for (int fd = 0; act == daemon_logs && fd <= STDERR_FILENO; fd++)
		close(fd);
	set_up(argv[1]);
	connect_pair();
	act();
	must(dat_ia_close(adapter.ia, DAT_CLOSE_ABRUPT_FLAG));
	if (is_server)
		wait(&status);
	return status != 0;
}
