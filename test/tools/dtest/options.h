/* SPDX-License-Identifier: BSD-2-Clause */
/* The command line. */
#ifndef TEST_TOOLS_DTEST_OPTIONS_H
#define TEST_TOOLS_DTEST_OPTIONS_H

#include "test/tools/dtest/plan.h"

#define DEFAULT_PORT 15828
#define DEFAULT_QUALIFIER 45248

struct options {
	struct plan wanted; /* UNSET wherever no flag was given */
	const char *host;   /* null at the server */
	const char *ia_name;
	uint32_t port;
	uint32_t signal_rate;
	uint32_t accept_delay;
	uint32_t classic_exchanges; /* of a write ping-pong, as DAPL's dtest reads these flags */
	bool use_cno;
	bool poll;
	bool check_echo;
	bool show_times;
	bool verbose;
};

/* Exits after --help, --version or a usage error. */
void options_parse(struct options *options, int argc, char **argv);

#endif
