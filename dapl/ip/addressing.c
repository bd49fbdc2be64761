// SPDX-License-Identifier: BSD-2-Clause
#include <errno.h>

#include "dapl/ip/ip.h"

enum {
	FOLDED_PORTS = 32001,
	FIRST_FOLDED_PORT = 33534
};

uint16_t qualifier_fold(DAT_CONN_QUAL qualifier)
{
	return (uint16_t)(qualifier % FOLDED_PORTS + FIRST_FOLDED_PORT);
}

uint16_t qualifier_to_port(DAT_CONN_QUAL qualifier, uint16_t lowest_port)
{
	if (qualifier >= lowest_port && qualifier <= UINT16_MAX)
		return (uint16_t)qualifier;
	return qualifier_fold(qualifier);
}

union address sp_ip_address(const struct sp *sp, uint16_t lowest_port)
{
	return address_with_port(&sp->obj.ia->address,
				 sp->any ? 0 : qualifier_to_port(sp->qualifier, lowest_port));
}

DAT_RETURN listen_failure(int error, const union address *local)
{
	if (error == EADDRINUSE)
		return DAT_ERROR(DAT_CONN_QUAL_IN_USE, DAT_NO_SUBTYPE);
	return system_failure(error, "listen at %s", address_describe(local).text);
}

static DAT_RETURN read_peer(const struct ia *ia, const struct sockaddr *given, bool with_port,
			    union address *out)
{
	(void)with_port;
	if (given->sa_family != ia->address.any.sa_family)
		return BAD_ADDRESS(UNSUPPORTED);
	address_set(out, given);
	return address_is_wildcard(out) ? BAD_ADDRESS(MALFORMED) : DAT_SUCCESS;
}

const struct addressing ip_addressing = {
	.read_peer = read_peer,
	.describe = address_describe,
};
