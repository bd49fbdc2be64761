/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What each part of the core does around fork(). A child has none of the threads that serve its
 * parent's IAs, so it forgets them: their handles are invalid there and their descriptors closed.
 */
#ifndef DAPL_CORE_FORK_H
#define DAPL_CORE_FORK_H

void slabs_lock(void);
void slabs_unlock(void);
void slabs_forget_objects_in_child(void);
void fds_close_in_child(void);

#endif
