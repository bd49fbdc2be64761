/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The hand-over of an engine between its thread, a caller that polls and two waiters, with one link
 * in shared memory. It follows dapl/soft/engine, and uses its names. Each process may do anything
 * that the policy could choose, so no constant of policy.c is here. An atomic block is one hold of
 * the engine's lock. The peer takes no lock, so it also runs inside those, in peer_may_run().
 *
 * A wake-up is lost if all has come to rest with a message that nobody has taken, or with a waiter
 * asleep whose event is there. Standing by ends by a timer, which would hide such a loss as a delay.
 * So the thread must find none then either, if the mover is a waiter that is able to run.
 *
 * Each PLANT_ macro takes out one step, which the search must then find missing.
 */
#define MESSAGES 2
#define NOBODY 2
#define POLLS 1 /* beside those of the waiters; each more doubles the search */

mtype = { THREAD, CALLERS, WAITER, AWAKE, ASLEEP, WOKEN, PUBLISH, CHECK, SIGNAL };

/* The link. A peer that uses no fence may check the interest before its store can be seen. */
mtype peer_step = PUBLISH;
byte sent, cells, in_store_buffer;
bool interest, unfenced, socket_ready;

mtype mover = THREAD;
bool is_active = true, unsettled, thread_asleep, thread_bell;
byte first_waiter = NOBODY, sleepers;

mtype state[2] = AWAKE;
bool bell[2], has_event[2], in_handler[2];

/* Within one hold of the lock: a poll has taken something. */
bool moved;

#define waiter_is_asleep (first_waiter != NOBODY && state[first_waiter] == ASLEEP)
#define mover_is_asleep (mover == THREAD && thread_asleep || mover == WAITER && waiter_is_asleep)

inline fence() { cells = cells + in_store_buffer; in_store_buffer = 0 }

inline peer_advances()
{
	if
	:: peer_step == PUBLISH && sent < MESSAGES -> sent++; in_store_buffer++; peer_step = CHECK
	:: peer_step == CHECK ->
		if
		:: !unfenced -> fence()
		:: else
		fi;
		if
		:: interest -> fence(); unfenced = false; interest = false; peer_step = SIGNAL
		:: !interest -> peer_step = PUBLISH
		:: !interest && !unfenced -> unfenced = true; peer_step = PUBLISH
		fi
	:: peer_step == SIGNAL -> socket_ready = true; peer_step = PUBLISH
	:: in_store_buffer -> in_store_buffer--; cells++
	fi
}

inline peer_may_run()
{
	do
	:: peer_advances()
	:: break
	od
}

inline waiter_wake(who) { bell[who] = bell[who] || state[who] == ASLEEP; state[who] = WOKEN }

inline wake_thread() { thread_asleep = false; thread_bell = true }

inline callers_persist()
{
#ifndef PLANT_no_standby
	if
	:: mover == THREAD && thread_asleep -> wake_thread()
	:: else
	fi;
#endif
	if
	:: mover != CALLERS && waiter_is_asleep -> waiter_wake(first_waiter); first_waiter = NOBODY
	:: else
	fi;
	mover = CALLERS
}

/* A message is an event for either waiter, or a write for neither. */
inline receive()
{
	if
	:: is_active && cells ->
		cells--;
		moved = true;
		if
		:: has_event[0] = true; waiter_wake(0)
		:: has_event[1] = true; waiter_wake(1)
		:: skip
		fi
	:: else
	fi
}

inline dispatch()
{
	if
	:: socket_ready -> socket_ready = false; is_active = true; moved = true
	:: else
	fi
}

/* Leaves `moved` set if there may be more, and `unsettled` if another look is due. */
inline active_arm()
{
	moved = false;
	if
	:: is_active ->
		peer_may_run();
		unsettled = unsettled && in_store_buffer;
#ifndef PLANT_no_settling
		unsettled = unsettled || !interest && unfenced;
#endif
		interest = true;
		peer_may_run();
#ifndef PLANT_no_second_look
		receive();
#endif
		if
		:: !moved && !unsettled -> is_active = false
		:: skip
		fi
	:: else
	fi
}

inline poll()
{
	if
	:: callers_persist()
	:: skip
	fi;
	if
	:: dispatch()
	:: skip
	fi;
	receive();
#ifndef PLANT_no_rearming
	if
	:: moved && mover_is_asleep ->
		active_arm();
		if
		:: (moved || unsettled) && mover == THREAD -> wake_thread()
		:: (moved || unsettled) && mover == WAITER -> waiter_wake(first_waiter)
		:: else
		fi
	:: else
	fi;
#endif
	moved = false
}

active proctype peer()
{
end:	do
	:: atomic { peer_advances() }
	od
}

active proctype caller()
{
	byte polls;

	do
	:: atomic { polls < POLLS -> polls++; poll() }
	:: break
	od
}

active proctype thread()
{
	bool goes_on, naps, has_input, is_hasty;

	if
	:: is_hasty = true
	:: skip
	fi;
	do
	:: atomic {
		mover == THREAD ->
		thread_asleep = false;
		if
		:: has_input -> dispatch(); moved = false
		:: else
		fi;
		receive();
		if
		:: !moved -> active_arm()
		:: else
		fi;
		goes_on = moved; naps = unsettled; thread_asleep = !moved; moved = false
	   }
end_asleep:	if
		:: atomic { goes_on || thread_bell || socket_ready -> thread_bell = false; has_input = socket_ready }
		:: atomic { naps && !in_store_buffer -> has_input = false }
		fi
	:: atomic { mover != THREAD -> thread_asleep = false; has_input = false }
end_standing_by:
		do
		:: atomic { thread_bell && mover != THREAD -> thread_bell = false }
		:: atomic { thread_bell && mover == THREAD -> thread_bell = false; break }
		:: atomic {
			timeout ->
			assert(mover == CALLERS || mover == WAITER && (!cells || unsettled || in_handler[first_waiter]));
			mover = THREAD;
			has_input = true;
			break
		   }
		/* The period may also end while others are only slow, once in a run. */
		:: atomic { mover != THREAD && is_hasty -> is_hasty = false; mover = THREAD; has_input = true; break }
		od
	od
}

inline wait_end(me)
{
	sleepers = sleepers - armed;
	if
	:: first_waiter == me ->
		first_waiter = NOBODY;
		if
		:: sleepers && mover != THREAD ->
#ifndef PLANT_no_recall
			wake_thread();
#endif
			mover = THREAD
		:: !sleepers && mover == WAITER -> mover = CALLERS
		:: else
		fi
	:: else
	fi
}

inline wait_arm(me)
{
	if
	:: !armed -> armed = true; sleepers++; first_waiter = (first_waiter == NOBODY -> me : first_waiter)
	:: else
	fi;
	has_descriptors = first_waiter == me;
	if
	:: has_descriptors && mover != THREAD -> mover = WAITER; active_arm(); bell[me] = bell[me] || moved; moved = false
	:: else
	fi
}

/* One wait. The first waiter's may time out, or be caught for good in a signal handler. */
proctype waiter(byte me)
{
	bool armed, has_descriptors, gives_up;

	do
	:: atomic {
		state[me] = AWAKE;
		poll();
		if
		:: has_event[me] || gives_up -> wait_end(me); break
		:: else ->
			wait_arm(me);
			state[me] = (state[me] == AWAKE -> ASLEEP : WOKEN);
			if
			:: skip
			:: me == 0 -> gives_up = true
			:: me == 0 && state[me] == ASLEEP -> in_handler[me] = true
			fi
		fi
	   }
end_asleep:	atomic {
			!in_handler[me] && (gives_up || state[me] == WOKEN || bell[me] || has_descriptors && socket_ready) ->
			bell[me] = false
		}
	od
}

init
{
	atomic { run waiter(0); run waiter(1) }
	timeout && thread@end_asleep;
	assert(!cells);
	assert(state[0] != ASLEEP || !has_event[0] || in_handler[0]);
	assert(state[1] != ASLEEP || !has_event[1])
}
