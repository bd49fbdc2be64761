/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A TCP connection beside the DAT one, over which two ends of a tool find each other.
 * A failure gives -1 or false and says why in *error. Every wait ends on an interrupt (tool.h).
 */
#ifndef TEST_TOOLS_SUPPORT_SIDE_CHANNEL_H
#define TEST_TOOLS_SUPPORT_SIDE_CHANNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "test/tools/support/describe.h"

#define SIDE_CHANNEL_FOREVER (-1)

/* Listens on ia_address alone if that is a loopback address, else on every address. */
int side_channel_listen(const struct sockaddr *ia_address, uint16_t port, struct text *error);
int side_channel_accept(int listener, struct text *error);

/* Tries again for some seconds while it is refused: the server may still be starting. */
int side_channel_connect(const char *host, uint16_t port, struct text *error);

bool side_channel_send(int fd, const void *data, size_t length, struct text *error);
bool side_channel_receive(int fd, void *data, size_t length, int timeout_ms, struct text *error);

#endif
