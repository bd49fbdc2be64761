/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The server tells a client its IA's address and name, in a line of 128 bytes on the side channel:
 *
 *	port:flowinfo:scope:IPv4 address:IA name
 *
 * A classic client stops reading the name at a space, so ours add a mark after one. The bytes
 * beyond a classic server's NUL are uninitialised and are never looked at. The mark promises 16
 * more bytes, for the IPv6 address that the line has no room for.
 */
#include <string.h>
#include <unistd.h>

#include "test/tools/dtest/dtest.h"
#include "test/tools/support/side_channel.h"

#define LINE_SIZE 128
#define MARK " dapple-dtest/1"
#define GREETING_TIMEOUT_MS 30000

struct greeting {
	char line[LINE_SIZE];
	struct in6_addr ipv6;
};

static struct greeting greeting_compose(const struct adapter *adapter)
{
	const struct sockaddr *own = adapter->ia_attr.ia_address_ptr;
	struct greeting greeting = { 0 };
	struct sockaddr_in6 v6 = { 0 };
	struct sockaddr_in v4 = { 0 };

	if (own->sa_family == AF_INET6)
		memcpy(&v6, own, sizeof(v6));
	else
		memcpy(&v4, own, sizeof(v4));
	/* A classic client has room for 63 characters of the name. */
	snprintf(greeting.line, sizeof(greeting.line), "%04hx:%08x:%08x:%08x:%.63s" MARK,
		 v6.sin6_port, v6.sin6_flowinfo, htonl(v6.sin6_scope_id), v4.sin_addr.s_addr,
		 adapter->name);
	greeting.ipv6 = v6.sin6_addr;
	return greeting;
}

bool greeting_send(struct run *run, int listener)
{
	const struct greeting greeting = greeting_compose(&run->adapter);
	struct text error;
	int fd = side_channel_accept(listener, &error);

	if (fd < 0)
		return fail(run, "%s", error.text);
	/* Whoever hangs up this early was no client; the next may be. */
	if (!side_channel_send(fd, &greeting, sizeof(greeting), &error))
		fprintf(stderr, "dtest: %s; waiting for another client\n", error.text);
	close(fd);
	return true;
}

static bool line_parse(struct run *run, const char *line)
{
	unsigned short port;
	unsigned int flowinfo;
	unsigned int scope;
	unsigned int ipv4;

	if (!memchr(line, '\0', LINE_SIZE) ||
	    sscanf(line, "%4hx:%8x:%8x:%8x:%127s", &port, &flowinfo, &scope, &ipv4,
		   run->server_ia_name) != 5)
		return false;

	const char *last_word = strrchr(line, ' ');

	run->classic_peer = !last_word || strcmp(last_word, MARK) != 0;
	if (ipv4) {
		run->server_address.v4 =
			(struct sockaddr_in){ .sin_family = AF_INET, .sin_addr.s_addr = ipv4 };
		return true;
	}
	/* DAPL's ucm provider keeps its LID and queue pair in these fields. */
	run->server_address.v6 = (struct sockaddr_in6){
		.sin6_family = AF_INET6,
		.sin6_port = port,
		.sin6_flowinfo = flowinfo,
		.sin6_scope_id = ntohl(scope),
	};
	return !run->classic_peer || (port && flowinfo);
}

bool greeting_read(struct run *run, int fd, struct text *error)
{
	struct greeting greeting;

	if (!side_channel_receive(fd, greeting.line, sizeof(greeting.line), GREETING_TIMEOUT_MS,
				  error))
		return false;
	if (!line_parse(run, greeting.line)) {
		*error = text_format(
			"what answers on %s, TCP port %u, gave no dtest server's address",
			run->options.host, run->options.port);
		return false;
	}
	if (run->classic_peer)
		return true;
	if (!side_channel_receive(fd, &greeting.ipv6, sizeof(greeting.ipv6), GREETING_TIMEOUT_MS,
				  error))
		return false;
	if (run->server_address.any.sa_family == AF_INET6)
		run->server_address.v6.sin6_addr = greeting.ipv6;
	return true;
}

bool greeting_receive(struct run *run)
{
	struct text error;
	int fd = side_channel_connect(run->options.host, (uint16_t)run->options.port, &error);

	if (fd < 0)
		return fail(run, "%s", error.text);

	bool greeted = greeting_read(run, fd, &error);

	close(fd);
	return greeted || fail(run, "%s", error.text);
}
