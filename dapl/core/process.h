/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What each part of the core does around fork(). A child has none of the threads that serve its
 * parent's IAs, so it forgets them: their handles are invalid there and their descriptors closed.
 */
#ifndef DAPL_CORE_FORK_H
#define DAPL_CORE_FORK_H

struct ia;

/* Without the IA's lock, before its first use and after its last: a fork may wait for that lock. */
void fork_note_ia(struct ia *ia);
void fork_forget_ia(struct ia *ia);

void providers_renew_lock_in_child(void);
void slabs_lock(void);
void slabs_unlock(void);
void slabs_forget_objects_in_child(void);

#endif
