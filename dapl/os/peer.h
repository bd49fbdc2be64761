/* SPDX-License-Identifier: BSD-2-Clause */
/* Who is at the other end of a socket. */
#ifndef DAPL_OS_PEER_H
#define DAPL_OS_PEER_H

#include "dapl/os/address.h"

/* These two are for local sockets. The pid is 0 if the peer is in another pid namespace. */
bool peer_is_user(int fd, uid_t uid);
pid_t peer_process(int fd);
struct address_text peer_describe(int fd);

#endif
