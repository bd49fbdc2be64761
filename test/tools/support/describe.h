/* SPDX-License-Identifier: BSD-2-Clause */
/* DAT statuses, states and events in words. */
#ifndef TEST_TOOLS_SUPPORT_DESCRIBE_H
#define TEST_TOOLS_SUPPORT_DESCRIBE_H

#include <stdio.h>
#include <sys/socket.h>

#include "dat/common/names.h"

/* Returned by value, so that describe_status(ret).text can be an argument of printf. */
struct text {
	char text[256];
};

/* Cuts off what does not fit. */
struct text text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct text describe_status(DAT_RETURN status);
struct text describe_event(const DAT_EVENT *event);
struct text describe_address(const struct sockaddr *address);

/* Prints a heading and then every queued event; returns how many there were. */
int evd_drain_print(FILE *out, const char *label, DAT_EVD_HANDLE evd);

/*
 * The same, with each event put into words by the caller, who may know what its cookies mean.
 * An event that the caller has already taken from this EVD, if not null, is listed first.
 */
int evd_drain_print_with(FILE *out, const char *label, DAT_EVD_HANDLE evd, const DAT_EVENT *taken,
			 struct text (*describe)(const DAT_EVENT *));

#endif
