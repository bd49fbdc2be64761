// SPDX-License-Identifier: BSD-2-Clause
/* An established channel: how its ends wake each other, and how it ends. */
#include "dapl/soft/shm/channel.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

enum {
	/* The extra wake-up that a sleeper then needs costs about as much as this many fences. */
	QUIET_NOTICES_TO_UNFENCE = 256
};

void channel_ring_bell(const struct channel *channel)
{
	socket_send(channel_fd(channel), "", 1, 0);
}

void channel_signal(struct channel *channel)
{
	channel->quiet_notices = 0;
	if (channel->unfenced) {
		channel->unfenced = false;
		channel->own->unfenced = false;
	}
	/* It may have changed since the caller's look. Whatever is cleared needs a bell. */
	const uint32_t interest = atomic_exchange(&channel->peer->interest, 0);

	if (!interest)
		return;
	channel_ring_bell(channel);
	if ((interest & INTEREST_WHILE_POLLING) == 0)
		stall_note_signal(&channel->stall, clock_now());
}

void channel_notify_with_fence(struct channel *channel, enum interest interest)
{
	full_fence();
	if (channel->peer->interest & interest) {
		channel_signal(channel);
	} else if (++channel->quiet_notices == QUIET_NOTICES_TO_UNFENCE) {
		channel->unfenced = true;
		channel->own->unfenced = true;
	}
}

static bool arm(struct link *link, enum arming arming)
{
	struct channel *channel = channel_of(link);
	const uint32_t interest = INTEREST_INPUT | (channel->blocked ? INTEREST_ROOM : 0U) |
				  (arming == ARM_BUT_FOR_RECEIPTS ? 0U : INTEREST_RECEIPTS) |
				  (arming == ARM_WHILE_POLLING ? INTEREST_WHILE_POLLING : 0U);

	if (arming == ARM_NOT) {
		channel->own->interest = 0;
		return false;
	}
	ring_tell_taken(channel);
	if (channel->own->interest == interest)
		return false;
	channel->own->interest = interest;
	full_fence();
	return channel->peer->unfenced;
}

bool channel_peer_has_gone(const struct channel *channel)
{
	struct pollfd socket = { .fd = channel_fd(channel), .events = POLLRDHUP };

	return syscall(SYS_ppoll, &socket, 1, &(struct timespec){ 0 }, NULL, 0) > 0;
}

static void clear_bell(struct channel *channel)
{
	char bytes[1];
	const ssize_t count = socket_receive(channel_fd(channel), bytes, sizeof(bytes), 0);

	if (!count || (count < 0 && errno != EAGAIN))
		channel->peer_gone = true;
}

static enum fault as_heard(enum fault fault)
{
	if (fault <= FAULT_FETCH_BOUNDS || fault == FAULT_INVALIDATE)
		return FAULT_REMOTE_ACCESS;
	return fault == FAULT_TOO_LONG ? FAULT_REMOTE_RECEIVE : FAULT_REMOTE_OTHER;
}

/* The peer has closed or died. Either way the segment says how far it had come. */
static void conclude(struct channel *channel)
{
	struct link *link = &channel->link;
	const enum fault fault = channel->peer->fault;

	ring_drain(channel);
	flow_confirm(link, channel->peer->acted);
	outbound_settle(link);
	mapped_fini(channel);
	if (fault && fault < FAULT_REMOTE_ACCESS) {
		/* A rendezvous has begun, and so may be what was refused. */
		if (channel_in_rendezvous(channel))
			link->cursor = channel->past_rendezvous;
		link_hear_refusal(link, as_heard(fault));
	} else if (channel->peer->goodbye_cell == channel->got.cell + 1) {
		const struct fragment goodbye = notice_of(NOTICE_GOODBYE, channel->peer->completed);

		life_hear(link, &goodbye);
	}
	socket_unwatch(&channel->link.socket);
	life_peer_gone(link, NULL);
	engine_forget(link);
}

/* A link is polled only after one of its two callers, so the name follows a change of engine. */
static void tell_doorbell(struct channel *channel)
{
	const uint64_t name = engine_doorbell(channel->link.engine);

	if (channel->own->doorbell != name)
		channel->own->doorbell = name;
}

static void bell_ready(struct watch *watch, uint32_t events)
{
	struct channel *channel = channel_watched(watch);

	(void)events;
	clear_bell(channel);
	if (channel->peer_gone || channel->peer->closed) {
		conclude(channel);
		return;
	}
	tell_doorbell(channel);
	mapped_sweep(channel);
	engine_keep_polling(&channel->link);
}

static void resume(struct link *link)
{
	tell_doorbell(channel_of(link));
	ring_tell_acted(channel_of(link));
	if (!link_is_mute(link))
		engine_activate(link);
}

static void say_goodbye(struct link *link)
{
	struct channel *channel = channel_of(link);

	ring_drain(channel);
	channel->own->completed = link->flow.completed;
	channel->own->goodbye_cell = channel->put.cell + 1;
}

static void peer_has_let_go(struct watch *watch, uint32_t events)
{
	struct channel *channel = channel_watched(watch);

	(void)events;
	clear_bell(channel);
	if (channel->peer_gone)
		channel_free(channel);
}

/* A peer that is stuck in a copy keeps the channel, and so its keys, until it closes or dies. */
static void close_channel(struct link *link)
{
	struct channel *channel = channel_of(link);

	room_give_back(channel);
	mapped_fini(channel);
	if (link->established) {
		channel->own->fault = link->fault;
		channel->own->closed = true;
		if (!exposures_close(channel)) {
			list_append(&link->sia->shm.stuck, &channel->stuck);
			channel_ring_bell(channel);
			socket_watch(&channel->link.socket, &link->sia->ia.poller, EPOLLIN,
				     peer_has_let_go);
			return;
		}
	}
	channel_free(channel);
}

static const struct link_ops channel_ops = {
	.name = "shm",
	.shows_acted = true,
	.transmit = ring_transmit,
	.push_send = ring_push_send,
	.push_write = ring_push_write,
	.receive = ring_receive,
	.arm = arm,
	.resume = resume,
	.say_goodbye = say_goodbye,
	.fence = channel_fence,
	.accept = channel_accept,
	.reject = channel_reject,
	.close = close_channel,
};

struct channel *channel_new(struct soft_ia *sia, int fd, pid_t peer_pid)
{
	struct channel *channel =
		direct_prepare(&sia->shm) ? alloc_zeroed_lines(sizeof(*channel)) : NULL;

	if (!channel) {
		fd_close(&fd);
		return NULL;
	}
	link_init(&channel->link, &channel_ops, sia);
	list_init(&channel->exposures);
	channel->link.response_limit = FETCHES_MAX;
	channel->link.socket.watch.fd = fd;
	channel->link.peer_pid = peer_pid;
	channel->may_copy = peer_pid && shm_grants_keys(sia);
	channel->data_size = DATA_SIZE_FIRST;
	return channel;
}

void channel_use_segment(struct channel *channel, struct segment *segment, bool is_active)
{
	channel->segment = segment;
	channel->own = &segment->ends[!is_active];
	channel->peer = &segment->ends[is_active];
	channel->out_cells = segment->cells[!is_active];
	channel->in_cells = segment->cells[is_active];
	channel->out_data = segment->data[!is_active];
	channel->in_data = segment->data[is_active];
	channel->own_grants = segment->grants[!is_active];
	channel->peer_grants = segment->grants[is_active];
	channel->room = (struct position){ CELLS, DATA_SIZE };
	channel->own->version = VERSION_LATEST;
	channel->own->takes_rendezvous = channel->may_copy;
	channel->own->places_tails = channel->link.sia->shm.places_tails;
	channel->own->interest = INTEREST_INPUT | INTEREST_RECEIPTS;
	channel->own->canary = (uintptr_t)channel->link.sia->shm.canary;
	flow_open(&channel->link);
	channel->own->window = channel->link.flow.window;
}

int channel_start(struct channel *channel)
{
	channel->ep = channel->link.ep;
	flow_set_peer_window(&channel->link.flow, channel->peer->window);
	link_agree(&channel->link, MAX(channel->peer->version, VERSION_NOTICES));
	return engine_watch(&channel->link, EPOLLIN, bell_ready);
}

void channel_free(struct channel *channel)
{
	pending_leave(&channel->pending);
	list_remove(&channel->stuck);
	exposures_forget(channel);
	/* A child between fork() and its closing of our descriptors would keep the peer waiting. */
	shutdown(channel_fd(channel), SHUT_RDWR);
	socket_close(&channel->link.socket);
	segment_unmap(channel->segment);
	flow_close(&channel->link);
	free(channel);
}

void shm_ia_init(struct soft_ia *sia)
{
	list_init(&sia->shm.stuck);
	list_init(&sia->shm.files);
	sia->shm.places_tails = !direct_may_write_tails(sia->options.shared_memory == SHM_DIRECT);
}

void shm_ia_fini(struct soft_ia *sia)
{
	list_for_each(struct channel, channel, &sia->shm.stuck, stuck)
		channel_free(channel);
	direct_fini(&sia->shm);
	sources_fini(sia);
}
