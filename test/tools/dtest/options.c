/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/tools/dtest/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/tools/support/tool.h"

#define DEFAULT_SIGNAL_RATE 10
#define CLASSIC_EXCHANGES 1000

enum {
	OPTION_PORT = 256,
	OPTION_SECONDS,
	OPTION_VERSION,
};

static const char help[] =
	"Usage: dtest [OPTION]...            wait for one client\n"
	"       dtest [OPTION]... -h HOST    be that client\n"
	"Check RDMA write, RDMA read and send/receive between two DAT endpoints.\n"
	"\n"
	"This end:\n"
	"  -s, --server          be the server (the default)\n"
	"  -h, --host HOST       be the client of the server on HOST\n"
	"  -P, --provider IA     IA name from dat.conf (default: the first that opens;\n"
	"                        a client tries the server's before the others)\n"
	"      --port N          TCP port on which the ends meet; it also moves the\n"
	"                        connection qualifier (default 15828)\n"
	"  -p, --poll            poll for events\n"
	"  -c, --cno             wait for completions on a CNO\n"
	"  -S, --signal-rate N   ask for the completion of every Nth write (default 10)\n"
	"  -d, --delay SECONDS   wait before accepting the connection\n"
	"  -t, --times           print the time spent in each set-up call\n"
	"  -v, --verbose         print every call and event\n"
	"\n"
	"The run (give these to either end; where both have one, the client's counts):\n"
	"  -b, --size BYTES      of a transfer; K, M or G may follow (default 16K, 1 with -W)\n"
	"  -B, --burst N         writes, or exchanges with -W, in a round (default 100)\n"
	"  -u, --one-way         only the client streams writes\n"
	"  -w, --write-only      only stream writes, with immediate data\n"
	"  -W, --write-pingpong  only bounce a write to and fro, spinning on memory\n"
	"  -D, --data-check      -W, and validate data also against DAPL's dtest\n"
	"  -a, --all-sizes       with -W: powers of two up to the size, and their neighbours\n"
	"  -i, --increment N     the same in steps of N bytes\n"
	"      --seconds N       repeat for N seconds; 0 means until interrupted\n"
	"\n"
	"  -U, --help            print this text\n"
	"      --version         print the version\n"
	"\n"
	"Exit status: 0 if the test passed, 1 if it failed, 2 for a usage error.\n";

static const struct option long_options[] = {
	{ "server", no_argument, NULL, 's' },
	{ "host", required_argument, NULL, 'h' },
	{ "provider", required_argument, NULL, 'P' },
	{ "port", required_argument, NULL, OPTION_PORT },
	{ "poll", no_argument, NULL, 'p' },
	{ "cno", no_argument, NULL, 'c' },
	{ "signal-rate", required_argument, NULL, 'S' },
	{ "delay", required_argument, NULL, 'd' },
	{ "times", no_argument, NULL, 't' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "size", required_argument, NULL, 'b' },
	{ "burst", required_argument, NULL, 'B' },
	{ "one-way", no_argument, NULL, 'u' },
	{ "write-only", no_argument, NULL, 'w' },
	{ "write-pingpong", no_argument, NULL, 'W' },
	{ "data-check", no_argument, NULL, 'D' },
	{ "all-sizes", no_argument, NULL, 'a' },
	{ "increment", required_argument, NULL, 'i' },
	{ "seconds", required_argument, NULL, OPTION_SECONDS },
	{ "help", no_argument, NULL, 'U' },
	{ "version", no_argument, NULL, OPTION_VERSION },
	{ 0 },
};

static _Noreturn void exit_with_hint(void)
{
	fputs("Try 'dtest --help'.\n", stderr);
	exit(EXIT_USAGE);
}

static uint32_t number_argument(const char *option, uint32_t min, uint32_t max)
{
	uint64_t value;

	if (!parse_number(option, optarg, min, max, &value))
		exit_with_hint();
	return (uint32_t)value;
}

static uint32_t size_argument(const char *option)
{
	uint64_t value;

	if (!parse_size(option, optarg, 1, MAX_SIZE, &value))
		exit_with_hint();
	return (uint32_t)value;
}

static void apply(struct options *options, int option)
{
	struct plan *wanted = &options->wanted;

	switch (option) {
	case 's':
		options->host = NULL;
		break;
	case 'h':
		options->host = optarg;
		break;
	case 'P':
		options->ia_name = optarg;
		break;
	case OPTION_PORT:
		options->port = number_argument("--port", 1, UINT16_MAX);
		break;
	case 'p':
		options->poll = true;
		break;
	case 'c':
		options->use_cno = true;
		break;
	case 'S':
		options->signal_rate = number_argument("-S (--signal-rate)", 1, MAX_COUNT);
		break;
	case 'd':
		options->accept_delay = number_argument("-d (--delay)", 0, MAX_COUNT);
		break;
	case 't':
		options->show_times = true;
		break;
	case 'v':
		options->verbose = true;
		break;
	case 'b':
		wanted->size = size_argument("-b (--size)");
		break;
	case 'B':
		wanted->burst = number_argument("-B (--burst)", 0, MAX_COUNT);
		options->classic_exchanges = wanted->burst;
		break;
	case 'u':
		wanted->one_way = true;
		break;
	case 'w':
		if (wanted->mode == UNSET)
			wanted->mode = MODE_WRITE;
		break;
	case 'D':
	case 'W':
		options->check_echo |= option == 'D';
		wanted->mode = MODE_WRITE_PINGPONG;
		/* DAPL's dtest forgets an earlier -B here, and the counts must match. */
		options->classic_exchanges = CLASSIC_EXCHANGES;
		break;
	case 'a':
		if (wanted->sweep_step == UNSET)
			wanted->sweep_step = 0;
		break;
	case 'i':
		wanted->sweep_step = size_argument("-i (--increment)");
		break;
	case OPTION_SECONDS:
		wanted->seconds = number_argument("--seconds", 0, MAX_COUNT);
		break;
	case 'U':
		fputs(help, stdout);
		exit(EXIT_SUCCESS);
	case OPTION_VERSION:
		print_version("dtest");
		exit(EXIT_SUCCESS);
	default:
		exit_with_hint();
	}
}

void options_parse(struct options *options, int argc, char **argv)
{
	int option;

	*options = (struct options){ .port = DEFAULT_PORT, .signal_rate = DEFAULT_SIGNAL_RATE };
	plan_clear(&options->wanted);
	while ((option = getopt_long(argc, argv, "sh:P:pcS:d:tvb:B:uwWDai:U", long_options,
				     NULL)) != -1)
		apply(options, option);

	if (optind < argc) {
		fprintf(stderr, "dtest: unexpected argument \"%s\"; a server is named with -h\n",
			argv[optind]);
		exit_with_hint();
	}
	if (options->wanted.sweep_step != UNSET && options->wanted.mode != MODE_WRITE_PINGPONG) {
		fputs("dtest: -a and -i need -W\n", stderr);
		exit_with_hint();
	}
}
