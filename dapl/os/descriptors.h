/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The descriptors that are ours. A forked child closes them, so that it cannot keep its parent's
 * connections or ports alive. None is 0, 1 or 2, or what a daemon prints after closing those
 * would go into a connection. Nothing here is a cancellation point.
 */
#ifndef DAPL_OS_DESCRIPTORS_H
#define DAPL_OS_DESCRIPTORS_H

#include "dat/common/util.h"

/* Takes a descriptor over, and returns its new number. A negative one passes through. */
int fd_own(int fd);
/* The same for a call that makes one, so that no fork and no stray write comes between the two. */
#define OWN_NEW_FD(call) fd_own_and_unlock((fds_lock_for_new(), (call)))
void fds_lock(void);
/* Until fds_unlock(), nothing that is opened gets 0, 1 or 2. */
void fds_lock_for_new(void);
void fds_unlock(void);
int fd_own_and_unlock(int fd);
void fd_disown(int fd);
bool fd_is_owned(int fd);
/* Closes an owned descriptor, if there is one, and sets *fd to -1. */
void fd_close(int *fd);
void fds_close_in_child(void);
int fd_set_nonblocking(int fd);

#endif
