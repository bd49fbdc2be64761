// SPDX-License-Identifier: BSD-2-Clause
/* What the bare machine can do between processors 0 and 1. Prints microseconds per operation. */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <stdnoreturn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/tools/support/tool.h"

#define DURATION (300 * NS_PER_MS)
#define WAKE_PAUSE (200 * NS_PER_US)

static struct {
	_Alignas(128) atomic_uint value;
} * lines;

static size_t size;
static char *buffer;
static pid_t child;
static int sockets[2], bell[2];
static uint64_t paused;

static inline void pass_line(bool is_child, bool yields)
{
	static unsigned turn;

	turn++;
	if (!is_child)
		atomic_store_explicit(&lines[0].value, turn, memory_order_release);
	while (atomic_load_explicit(&lines[!is_child].value, memory_order_acquire) != turn)
		if (yields)
			sched_yield();
	if (is_child)
		atomic_store_explicit(&lines[1].value, turn, memory_order_release);
}

static void cache_line(bool is_child)
{
	pass_line(is_child, false);
}

static void cache_line_with_yields(bool is_child)
{
	pass_line(is_child, true);
}

static noreturn void *answer_bell(void *argument)
{
	(void)argument;
	for (char byte;;)
		if (read(bell[0], &byte, 1) == 1)
			lines[1].value++;
}

/* A thread is woken on a processor on which another spins. The pause lets it fall asleep again. */
static void wake(bool is_child)
{
	const unsigned answers = lines[1].value;
	const uint64_t start = clock_ns();
	pthread_t sleeper;

	if (is_child)
		for (pthread_create(&sleeper, NULL, answer_bell, NULL);;)
			;
	while (clock_ns() - start < WAKE_PAUSE)
		;
	paused += WAKE_PAUSE;
	if (write(bell[1], "", 1) != 1)
		err(EXIT_FAILURE, "the bell");
	while (lines[1].value == answers)
		;
}

/* The target of a small write spins on it. */
static void cross_memory(bool is_child)
{
	const struct iovec both = { buffer, size };

	if (is_child && size <= sizeof(uint64_t))
		(void)*(volatile char *)buffer;
	else if (is_child)
		pause();
	else if (process_vm_writev(child, &both, 1, &both, 1, 0) != (ssize_t)size)
		err(EXIT_FAILURE, "process_vm_writev");
}

static void transfer(bool is_child, bool sends)
{
	for (size_t done = 0; done < size;) {
		const ssize_t count =
			sends ? send(sockets[is_child], buffer + done, size - done, MSG_DONTWAIT)
			      : recv(sockets[is_child], buffer + done, size - done, MSG_DONTWAIT);

		if (count > 0)
			done += (size_t)count;
		else if (!count || errno != EAGAIN)
			err(EXIT_FAILURE, "the socket");
	}
}

static void socket_ping_pong(bool is_child)
{
	transfer(is_child, !is_child);
	transfer(is_child, is_child);
}

static void socket_stream(bool is_child)
{
	transfer(is_child, !is_child);
}

static void connect_sockets(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t length = sizeof(address);
	const int listener = socket(AF_INET, SOCK_STREAM, 0);

	sockets[0] = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (void *)&address, length) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &length) ||
	    connect(sockets[0], (void *)&address, length))
		err(EXIT_FAILURE, "cannot connect");
	sockets[1] = accept(listener, NULL, NULL);
	for (int i = 0; i < 2; i++)
		setsockopt(sockets[i], IPPROTO_TCP, TCP_NODELAY, &(int){ true }, sizeof(int));
}

static const struct floor {
	const char *name;
	void (*step)(bool is_child);
	int ways;
} floors[] = {
	{ "cache-line", cache_line, 2 },
	{ "one-core", cache_line_with_yields, 2 },
	{ "wake", wake, 1 },
	{ "cross-memory", cross_memory, 1 },
	{ "socket-latency", socket_ping_pong, 2 },
	{ "socket-stream", socket_stream, 1 },
	{ NULL, NULL, 0 },
};

static double run_for(const struct floor *floor, uint64_t duration)
{
	const uint64_t start = clock_ns();
	uint64_t steps = 0;

	paused = 0;
	do
		floor->step(false);
	while (++steps % 64 || clock_ns() - start < duration);
	return (double)(clock_ns() - start - paused) / (double)steps / floor->ways / NS_PER_US;
}

int main(int argc, char **argv)
{
	const struct floor *floor = floors;
	uint64_t bytes;

	while (argc == 3 && floor->name && strcmp(floor->name, argv[1]) != 0)
		floor++;
	if (argc != 3 || !floor->name || !parse_size("the size", argv[2], 1, 1 << 30, &bytes))
		errx(EXIT_USAGE,
		     "give cache-line, one-core, wake, cross-memory, socket-latency or socket-stream, and a size");
	size = bytes;
	buffer = aligned_alloc(4096, (size + 4095) / 4096 * 4096);
	lines = mmap(NULL, 2 * sizeof(*lines), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		     -1, 0);
	connect_sockets();
	child = buffer && lines != MAP_FAILED && !socketpair(AF_UNIX, SOCK_SEQPACKET, 0, bell)
			? fork()
			: -1;
	if (child < 0)
		err(EXIT_FAILURE, "cannot start");
	pin_to_cpu(!child && floor->step != cache_line_with_yields);
	memset(buffer, 1, size);
	if (!child)
		for (prctl(PR_SET_PDEATHSIG, SIGKILL);;)
			floor->step(true);
	run_for(floor, DURATION / 8);
	printf("%.4f\n", run_for(floor, DURATION));
	kill(child, SIGKILL);
	return waitpid(child, NULL, 0) != child;
}
