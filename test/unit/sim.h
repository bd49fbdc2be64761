/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Real engines with scripted links, on the fake clock. Their threads run only within sim_run(),
 * so no thread or timer can make up for a step that was left out. In between, the test holds the
 * IA's lock and the first engine's.
 */
#ifndef TEST_UNIT_SIM_H
#define TEST_UNIT_SIM_H

#include "dapl/soft/engine/state.h"
#include "test/unit/fake_clock.h"

/* Promised: input that callers have stopped polling for waits no longer. */
#define TAKEOVER_TIME (800 * MICROSECONDS)

enum {
	/* Enough polls for whatever a run of them brings about, but for arming a few idle links. */
	MANY_POLLS = 5000
};

struct fake_link {
	struct link link;
	struct soft_ep sep;

	/* The script. */
	bool has_input;
	bool completes;	      /* input raises an event */
	bool is_rdma;	      /* input is a request to serve */
	bool input_at_arming; /* it comes just too early to be signalled */
	bool peer_has_no_fence;
	bool corks, keeps_cork;

	/* What the engine has done with it. */
	unsigned receives, transmits, resumes, finishes;
	enum arming arming;
	bool is_corked;
	enum uncork_reason uncork_reason;
	unsigned polls_told;
	int64_t gap_told;
};

extern struct sim {
	struct soft_ia sia;
	struct engine *engine; /* the first */
	struct evd *evd;       /* has that engine */
	unsigned wakes;	       /* of the engines' threads */
	/* Called once, when the first engine's thread next waits for the lock. */
	void (*on_contention)(void);
} sim;

struct engine *sim_open(void);
void sim_close(void);
/* Lets that much time pass, and the threads do all that they are woken for. */
void sim_run(int64_t time);

void sim_list(struct object *object, DAT_HANDLE_TYPE type);
/* It has no engine yet. */
struct evd *sim_evd(void);
void sim_share(struct relatives relatives);

void sim_poll(unsigned count);
/* Makes the callers the mover, and has the thread stand by. */
void sim_take_over(void);

/* It has yet to sleep. */
struct waiter *sim_waiter(void);
/* What waiter_run() does up to its ppoll(). Returns the descriptor for that. */
int sim_sleep(struct waiter *waiter);

struct fake_link *fake_socket_on(struct evd *evd);
struct fake_link *fake_socket(void);
struct fake_link *fake_memory(void);
/* The peer sends something. In memory it signals only if the link is armed. */
void fake_arrive(struct fake_link *fake);
/* Starts the lull, by a request that the thread serves. */
void fake_serve_rdma(struct fake_link *fake);
/* Has the link's peer and consumer exchange writes, until a receipt waits for the next. */
void fake_defer_receipt(struct fake_link *fake);

#endif
