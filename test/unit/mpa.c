// SPDX-License-Identifier: BSD-2-Clause
/* The software provider's handshake, with peers that are old, silent or something else. */
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/unit/raw_peer.h"

#define BYTES(text)                    \
	{                              \
		text, sizeof(text) - 1 \
	}

struct bytes {
	const char *text;
	size_t size;
};

static struct rig rig;

TEST(mpa, other_protocols_never_become_requests)
{
	static const struct bytes greetings[] = {
		BYTES("GET / HTTP/1.1\r\n\r\n"),
		BYTES("X"),
		BYTES("MPA ID Rep Frame\x00\x02\x00\x00"),
		BYTES("MPA ID Req Frame\x00\x00\x00\x00"),	   /* a revision before the RFC */
		BYTES("MPA ID Req Frame\x00\x03\x00\x00"),	   /* a later revision */
		BYTES("MPA ID Req Frame\x00\x02\xff\xff"),	   /* too much private data */
		BYTES("MPA ID Req Frame\x10\x02\x00\x02\x00\x00"), /* half of the depths */
	};

	rig_open(&rig, "lo");
	for (size_t i = 0; i < ARRAY_SIZE(greetings); i++) {
		const int fd = raw_dial(rig.port);

		raw_send(fd, greetings[i].text, greetings[i].size);
		CU_ASSERT(raw_is_closed(fd));
	}
	CU_ASSERT(is_empty(rig.requests));
	CU_ASSERT_STRING_EQUAL(unit_stderr(), "");
}

TEST(mpa, markers_are_refused)
{
	static const struct bytes request = BYTES("MPA ID Req Frame\x80\x01\x00\x00");
	char reply[20];

	rig_open(&rig, "lo");

	const int fd = raw_dial(rig.port);

	raw_send(fd, request.text, request.size);
	REQUIRE(raw_receive(fd, reply, sizeof(reply)));
	CU_ASSERT(!memcmp(reply, "MPA ID Rep Frame\x20\x01\x00\x00", sizeof(reply)));
	CU_ASSERT(is_empty(rig.requests) && strstr(unit_stderr(), "markers"));
}

TEST(mpa, revision_1)
{
	static const struct bytes request = BYTES("MPA ID Req Frame\x40\x01\x00\x00");
	static struct frame frame;
	char reply[20];

	rig_open(&rig, "lo");

	const int fd = raw_dial(rig.port);

	raw_send(fd, request.text, request.size);
	rig_accept(&rig);
	REQUIRE(raw_receive(fd, reply, sizeof(reply)));
	CU_ASSERT(!memcmp(reply, "MPA ID Rep Frame\x40\x01\x00\x00", sizeof(reply)));
	expect_next(rig.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	rig_post_send(&rig, 5);
	REQUIRE(raw_receive_frame(fd, &frame));
	CU_ASSERT(frame.bytes[3] == SEND && frame.size == UNTAGGED_HEADER + 5);
}

TEST(mpa, a_listener_of_another_protocol)
{
	static const struct bytes answers[] = { BYTES("SSH-2.0-server\r\n"), BYTES("MPA ID") };
	DAT_CONN_QUAL port;
	const int listener = raw_listen(&port);
	char request[24];

	rig_open(&rig, "lo shm=off");
	for (size_t i = 0; i < ARRAY_SIZE(answers); i++) {
		connect_to_port(rig_new_ep(&rig), port);

		const int fd = accept(listener, NULL, NULL);

		REQUIRE(raw_receive(fd, request, sizeof(request)));
		raw_send(fd, answers[i].text, answers[i].size);
		close(fd);
		expect_next(rig.connections, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
		CU_ASSERT(strstr(unit_stderr(), i ? "without an answer" : "not speak iWARP") !=
			  NULL);
	}
}

/* Another process does both while this one is stopped, so that the provider finds them at once. */
static void establish_one_and_close_another(int established, int accepted)
{
	const pid_t parent = getpid(), child = fork();

	if (!child) {
		kill(parent, SIGSTOP);
		usleep(20000);
		raw_send_ready(accepted);
		shutdown(established, SHUT_WR);
		_exit(kill(parent, SIGCONT));
	}
	REQUIRE(waitpid(child, NULL, 0) == child);
}

TEST(mpa, events_keep_the_order_of_the_peer)
{
	rig_open(&rig, "lo");

	const int established = raw_establish(&rig);

	establish_one_and_close_another(established, raw_get_accepted(&rig));
	expect_next(rig.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_DISCONNECTED);
	CU_ASSERT(is_empty(rig.connections));
}

TEST(mpa, silent_clients_are_limited_and_time_out)
{
	enum {
		SILENT = 400,
		ADMITTED = 256
	};
	int silent[SILENT];

	rig_open(&rig, "lo");

	const int before = count_descriptors();

	for (int i = 0; i < SILENT; i++)
		silent[i] = raw_dial(rig.port);
	raw_establish(&rig);
	CU_ASSERT(count_descriptors() <= before + SILENT + ADMITTED + 2);
	for (int i = 0; i < SILENT; i++)
		CU_ASSERT(raw_is_closed(silent[i]));
	CU_ASSERT(is_empty(rig.requests) && is_empty(rig.connections));
}

static long wakeups(void)
{
	struct rusage usage;

	REQUIRE(!getrusage(RUSAGE_SELF, &usage));
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

TEST(mpa, an_idle_connection_wakes_nobody)
{
	DAT_EVENT event;
	DAT_COUNT more;

	rig_open(&rig, "lo");
	raw_establish(&rig);
	for (int polls = 0; polls < 10000; polls++)
		CU_ASSERT(is_empty(rig.completions));

	const long before = wakeups();

	usleep(300000);
	dat_evd_wait(rig.completions, 300000, 1, &event, &more);
	/* The hand-overs take a few. A thread that kept standing by would take 1,500. */
	CU_ASSERT(wakeups() - before < 50);
}
