/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the core does when the process forks or exits. A child has none of the threads that serve
 * its parent's IAs, so it forgets them: their handles are invalid there and their descriptors
 * closed.
 */
#ifndef DAPL_CORE_PROCESS_H
#define DAPL_CORE_PROCESS_H

struct ia;

/* Without the IA's lock, before its first use and after its last: a fork may wait for that lock. */
void process_note_ia(struct ia *ia);
void process_forget_ia(struct ia *ia);

void providers_renew_lock_in_child(void);
void slabs_lock(void);
void slabs_unlock(void);
void slabs_forget_objects_in_child(void);

#endif
