/* SPDX-License-Identifier: BSD-2-Clause */
/* A run between two hosts or two providers: each end is one side of every case. */
#ifndef CONFORMANCE_ENDS_H
#define CONFORMANCE_ENDS_H

#include <sys/socket.h>

#include "test/conformance/harness/runner.h"

/* Serves one client, to its end. */
void ends_serve(const struct sockaddr *ia_address, result_handler *handle);

void ends_connect(void);
/* As runner_run(). */
bool ends_run(const struct test_case *const *tests, size_t count, result_handler *handle);
void ends_finish(void);

#endif
