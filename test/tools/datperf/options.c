// SPDX-License-Identifier: BSD-2-Clause
#include <err.h>
#include <getopt.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "test/tools/datperf/perf.h"

const char *const test_names[] = { "latency", "stream", "register", "connect", NULL };
const char *const op_names[] = { "send", "write", "read", "atomic", NULL };
const char *const waiting_names[] = { "poll", "block", "spin", "yield", NULL };

enum long_option {
	SERVER = 256,
	CLIENT,
	PORT,
	SWEEP,
	WINDOW,
	PAUSE,
	MAPPED,
	IDLE,
	THREADS,
	SEPARATE,
	BESIDE,
	CPUS,
	JSON,
	SHOW_VERSION
};

static const char usage[] =
	"Usage: datperf [-P IA] [OPTION]...\n"
	"Measure a DAT 2.0 provider, with both ends on this host or with one on another.\n"
	"\n"
	"  -P, --provider IA     as dat.conf names it (the first that opens)\n"
	"      --server          wait for one client, which chooses what to measure\n"
	"      --client HOST     measure against that server\n"
	"      --port N          the TCP port on which they meet (15830)\n"
	"\n"
	"  -t, --test NAME,...   latency, stream, register, connect (all)\n"
	"  -o, --op NAME,...     send, write, read, atomic (all)\n"
	"  -s, --size BYTES,...  K and M may follow (8,1M)\n"
	"      --sweep           every power of two from 1 byte to 4M\n"
	"  -w, --wait HOW        poll the EVD (the default); block on it; yield after each empty\n"
	"                        poll; or spin: as poll, but the target of a write or read\n"
	"                        watches its memory and makes no call\n"
	"      --pause US        before each operation of the latency test, while the server polls\n"
	"      --mapped          put the buffers in shared memory, which a peer could map\n"
	"      --window N        operations under way in a stream (64)\n"
	"  -c, --connections N   that take turns, or that the connect test makes (1, or 100)\n"
	"      --idle N          further connections on the same EVDs (0)\n"
	"      --threads N       in place of those tests: in one process, N threads each send\n"
	"                        between two EPs with EVDs of their own\n"
	"      --separate        give each of those threads an IA of its own\n"
	"      --beside BYTES    one more such thread streams writes of that size\n"
	"  -m, --milliseconds N  for each measurement (300)\n"
	"      --cpus A,B        pin the client to A and the server to B\n"
	"      --json            print JSON in place of a table\n"
	"  -h, --help            print this text\n"
	"      --version         print the version\n";

static const struct option long_options[] = {
	{ "provider", required_argument, NULL, 'P' },
	{ "server", no_argument, NULL, SERVER },
	{ "client", required_argument, NULL, CLIENT },
	{ "port", required_argument, NULL, PORT },
	{ "test", required_argument, NULL, 't' },
	{ "op", required_argument, NULL, 'o' },
	{ "size", required_argument, NULL, 's' },
	{ "sweep", no_argument, NULL, SWEEP },
	{ "wait", required_argument, NULL, 'w' },
	{ "window", required_argument, NULL, WINDOW },
	{ "pause", required_argument, NULL, PAUSE },
	{ "mapped", no_argument, NULL, MAPPED },
	{ "connections", required_argument, NULL, 'c' },
	{ "idle", required_argument, NULL, IDLE },
	{ "threads", required_argument, NULL, THREADS },
	{ "separate", no_argument, NULL, SEPARATE },
	{ "beside", required_argument, NULL, BESIDE },
	{ "milliseconds", required_argument, NULL, 'm' },
	{ "cpus", required_argument, NULL, CPUS },
	{ "json", no_argument, NULL, JSON },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, SHOW_VERSION },
	{ 0 },
};

static uint32_t number(const char *option, const char *text, uint32_t least, uint32_t most)
{
	uint64_t value;

	if (!parse_number(option, text ? text : "", least, most, &value))
		exit(EXIT_USAGE);
	return (uint32_t)value;
}

static uint32_t size_of(const char *option, const char *text)
{
	uint64_t size;

	if (!parse_size(option, text, 1, SIZE_MAX_BYTES, &size))
		exit(EXIT_USAGE);
	return (uint32_t)size;
}

static unsigned index_of(const char *option, const char *word, const char *const *names)
{
	for (unsigned i = 0; names[i]; i++)
		if (!strcmp(word, names[i]))
			return i;
	errx(EXIT_USAGE, "%s does not take \"%s\"; see --help", option, word);
}

static unsigned set_of(const char *option, char *words, const char *const *names)
{
	unsigned set = 0;

	for (const char *word; (word = strsep(&words, ","));)
		set |= 1U << index_of(option, word, names);
	return set;
}

static void parse_sizes(struct options *options, char *words)
{
	options->size_count = 0;
	for (const char *word; (word = strsep(&words, ","));) {
		if (options->size_count == SIZES_MAX)
			errx(EXIT_USAGE, "--size takes at most %d sizes", SIZES_MAX);
		options->sizes[options->size_count++] = size_of("--size", word);
	}
}

static void apply(struct options *options, int option)
{
	switch (option) {
	case 'P':
		options->ia_name = optarg;
		break;
	case SERVER:
		options->is_server = true;
		break;
	case CLIENT:
		options->server_host = optarg;
		break;
	case PORT:
		options->port = (uint16_t)number("--port", optarg, 1, UINT16_MAX);
		break;
	case 't':
		options->tests = set_of("--test", optarg, test_names);
		break;
	case 'o':
		options->ops = set_of("--op", optarg, op_names);
		break;
	case 's':
		parse_sizes(options, optarg);
		break;
	case SWEEP:
		for (options->size_count = 0; options->size_count <= 22; options->size_count++)
			options->sizes[options->size_count] = 1U << options->size_count;
		break;
	case 'w':
		options->job.waiting = index_of("--wait", optarg, waiting_names);
		break;
	case WINDOW:
		options->job.window = number("--window", optarg, 1, WINDOW_MAX);
		break;
	case PAUSE:
		options->job.pause_us = number("--pause", optarg, 0, PAUSE_MAX_US);
		break;
	case MAPPED:
		options->job.mapped = true;
		break;
	case 'c':
		options->job.connections = number("--connections", optarg, 1, CONNECTIONS_MAX);
		break;
	case IDLE:
		options->job.idle = number("--idle", optarg, 0, CONNECTIONS_MAX);
		break;
	case THREADS:
		options->job.threads = number("--threads", optarg, 1, THREADS_MAX);
		break;
	case SEPARATE:
		options->job.separate = true;
		break;
	case BESIDE:
		options->job.beside = size_of("--beside", optarg);
		break;
	case 'm':
		options->duration_ms = number("--milliseconds", optarg, 1, 3600000);
		break;
	case CPUS:
		options->cpus[0] = (int)number("--cpus", strsep(&optarg, ","), 0, CPU_SETSIZE - 1);
		options->cpus[1] = (int)number("--cpus", optarg, 0, CPU_SETSIZE - 1);
		break;
	case JSON:
		options->json = true;
		break;
	case 'h':
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	case SHOW_VERSION:
		print_version("datperf");
		exit(EXIT_SUCCESS);
	default:
		errx(EXIT_USAGE, "see --help");
	}
}

void options_parse(struct options *options, int argc, char **argv)
{
	*options = (struct options){
		.port = 15830,
		.cpus = { -1, -1 },
		.duration_ms = 300,
		.tests = (1U << TESTS) - 1,
		.ops = (1U << OPS) - 1,
		.sizes = { 8, 1 << 20 },
		.size_count = 2,
		.job.window = 64,
	};
	for (int option;
	     (option = getopt_long(argc, argv, "P:t:o:s:w:c:m:h", long_options, NULL)) != -1;)
		apply(options, option);
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument \"%s\"; see --help", argv[optind]);
	if (options->is_server && options->server_host)
		errx(EXIT_USAGE, "one end is --server, and the other --client");
	if (options->job.threads && (options->is_server || options->server_host))
		errx(EXIT_USAGE, "--threads runs in one process, with no --server or --client");
	if (!options->job.threads && (options->job.separate || options->job.beside))
		errx(EXIT_USAGE, "--separate and --beside need --threads");
}
