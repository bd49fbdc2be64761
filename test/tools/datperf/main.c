// SPDX-License-Identifier: BSD-2-Clause
/* Bringing the two ends together, and the client's choice of jobs. */
#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/tools/datperf/perf.h"
#include "test/tools/support/side_channel.h"

enum {
	CONNECT_TEST_DEFAULT = 100
};

static uint32_t from_client(const struct end *end, uint32_t value, uint32_t least, uint32_t most)
{
	const uint64_t given = end_swap(end, value);

	if (end->is_client)
		return value;
	if (given < least || given > most)
		errx(EXIT_FAILURE, "the client asked for what this datperf cannot do");
	return (uint32_t)given;
}

/* A test of TESTS ends the run. */
static void share_job(struct end *end)
{
	struct job *job = &end->job;

	job->test = from_client(end, job->test, 0, TESTS);
	if (job->test == TESTS)
		return;
	job->op = from_client(end, job->op, 0, OPS - 1);
	job->waiting = from_client(end, job->waiting, 0, WAITINGS - 1);
	job->size = from_client(end, job->size, 1, SIZE_MAX_BYTES);
	job->window = from_client(end, job->window, 1, WINDOW_MAX);
	job->connections = from_client(end, job->connections, 1, CONNECTIONS_MAX);
	job->idle = from_client(end, job->idle, 0, CONNECTIONS_MAX);
	job->pause_us = from_client(end, job->pause_us, 0, PAUSE_MAX_US);
	job->mapped = from_client(end, job->mapped, false, true);
}

static void run_sizes(struct end *end, const struct options *options, enum test test, enum op op)
{
	const bool has_one_size = test == TEST_CONNECT || op == OP_ATOMIC;

	for (size_t i = 0; i < (has_one_size ? 1 : options->size_count); i++) {
		end->job = options->job;
		end->job.test = test;
		end->job.op = op;
		end->job.size = has_one_size ? sizeof(uint64_t) : options->sizes[i];
		if (!end->job.connections)
			end->job.connections = test == TEST_CONNECT ? CONNECT_TEST_DEFAULT : 1;
		share_job(end);

		const struct result result = measure(end, options->duration_ms);

		report_result(options, &end->job, &result);
	}
}

static void run_client(struct end *end, const struct options *options)
{
	report_begin(options, end->adapter.name);
	for (enum test test = 0; test < TESTS; test++)
		for (enum op op = 0; (options->tests & 1U << test) && op < OPS; op++)
			if (test <= TEST_STREAM ? options->ops & 1U << op : op == OP_SEND)
				run_sizes(end, options, test, op);
	report_end(options);
	end->job.test = TESTS;
	share_job(end);
}

static void run_server(struct end *end)
{
	for (share_job(end); end->job.test != TESTS; share_job(end))
		measure(end, 0);
}

static int open_channel(const struct end *end, const struct options *options)
{
	struct text error;
	int fd;

	if (options->server_host) {
		fd = side_channel_connect(options->server_host, options->port, &error);
	} else {
		fd = side_channel_listen(end->adapter.ia_attr.ia_address_ptr, options->port,
					 &error);
		if (fd >= 0) {
			fprintf(stderr, "Waiting for a client on port %u\n", options->port);
			fd = side_channel_accept(fd, &error);
		}
	}
	if (fd < 0)
		errx(EXIT_FAILURE, "%s", error.text);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ true }, sizeof(int));
	return fd;
}

/* Gives the server's id to the client, and 0 to the server. */
static pid_t fork_server(struct end *end)
{
	int pair[2];
	const pid_t pid = socketpair(AF_UNIX, SOCK_STREAM, 0, pair) ? -1 : fork();

	if (pid < 0)
		err(EXIT_FAILURE, "cannot start the server");
	if (!pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	end->is_client = pid != 0;
	end->channel = pair[end->is_client];
	close(pair[!end->is_client]);
	return pid;
}

static void allow_many_descriptors(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

int main(int argc, char **argv)
{
	struct end end = { .channel = -1 };
	struct options options;
	pid_t server = 0;
	int status = 0;

	options_parse(&options, argc, argv);
	allow_many_descriptors();
	if (options.job.threads) {
		run_threads(&options);
		return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
	}
	end.is_client = options.server_host != NULL;
	if (!options.is_server && !options.server_host)
		server = fork_server(&end);
	if (options.cpus[!end.is_client] >= 0)
		pin_to_cpu(options.cpus[!end.is_client]);
	/* One end at a time, so that a bad name is reported once. */
	if (end.channel >= 0 && !end.is_client && read(end.channel, &status, 1) != 1)
		return EXIT_FAILURE;
	end_open(&end, options.ia_name);
	if (server && write(end.channel, "", 1) != 1)
		err(EXIT_FAILURE, "the server is gone");
	if (end.channel < 0)
		end.channel = open_channel(&end, &options);
	end_meet(&end);
	if (end.is_client)
		run_client(&end, &options);
	else
		run_server(&end);
	must(dat_ia_close(end.adapter.ia, DAT_CLOSE_ABRUPT_FLAG));
	if (server)
		waitpid(server, &status, 0);
	return status || fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
