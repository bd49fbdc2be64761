// SPDX-License-Identifier: BSD-2-Clause
/* A channel's output: each fragment by the best method that works. */
#include "dapl/soft/outbound.h"
#include "dapl/soft/shm/channel.h"

enum {
	CELLS_AHEAD = 4,
	BYTES_AHEAD = 512,
	/* So many in a row that could be mapped may follow the ring. Then they let it run dry. */
	FOLLOWERS_MAX = 16,
};

static_assert(sizeof(((struct fragment *)0)->atomic) == CELL_BODY, "a body holds any particulars");
static_assert(sizeof(struct descriptor) <= CELL_BODY, "or a descriptor");
static_assert(2 * SMALL_MAX <= DATA_SIZE_FIRST, "an empty ring takes any small message");

enum step {
	STEP_MADE,
	STEP_BLOCKED, /* until the peer has taken more */
	STEP_NONE,
};

/* The position for a payload, which never wraps. It is at most half of the ring in use. */
static ALWAYS_INLINE uint32_t next_position(const struct channel *channel, uint32_t length)
{
	const uint32_t offset = channel->put.data % DATA_SIZE;

	return channel->put.data + (offset + length > channel->data_size ? DATA_SIZE - offset : 0);
}

static ALWAYS_INLINE bool seems_to_fit(const struct channel *channel, uint32_t length)
{
	return channel->put.cell != channel->room.cell &&
	       (likely(length <= CELL_BODY) ||
		next_position(channel, length) + in_lines(length) - channel->put.data <=
			channel->room.data - channel->put.data);
}

static NOINLINE bool find_room(struct channel *channel, uint32_t length)
{
	channel->room = (struct position){ channel->peer->cells_taken + CELLS,
					   channel->peer->data_taken + DATA_SIZE };
	/* A larger ring helps only where it saves a wrap. */
	while (!seems_to_fit(channel, length))
		if (channel->put.cell == channel->room.cell ||
		    next_position(channel, length) == channel->put.data || !room_grow(channel))
			return false;
	return true;
}

static ALWAYS_INLINE bool has_room(struct channel *channel, uint32_t length)
{
	return likely(seems_to_fit(channel, length)) || find_room(channel, length);
}

/* Where a payload goes, for METHOD_INLINE or METHOD_RING. */
static ALWAYS_INLINE void *claim_room(struct channel *channel, uint32_t length)
{
	if (likely(length <= CELL_BODY))
		return vacant_cell(channel)->body;

	const uint32_t position = next_position(channel, length);

	channel->put.data = position + in_lines(length);
	return channel->out_data + position % DATA_SIZE;
}

/*
 * The peer has the ring's lines from the lap before. Those for a next payload like this one are
 * fetched now, while nothing waits for them, and not one after another by its stores.
 */
static NOINLINE void prepare_room(struct channel *channel, uint32_t length)
{
	const uint32_t reach = MAX(in_lines(length), (uint32_t)BYTES_AHEAD);

	if (!seems_to_fit(channel, reach))
		return;

	const uint8_t *next = channel->out_data + next_position(channel, reach) % DATA_SIZE;

	for (uint32_t at = reach - in_lines(length); at < reach; at += LINE)
		prefetch_for_writing(next + at);
}

/* The peer polls the cell, so its stores come together, after those of a payload elsewhere. */
static ALWAYS_INLINE void publish(struct channel *channel, const struct fragment *fragment,
				  bool is_rendezvous)
{
	struct cell *cell = vacant_cell(channel);

	if (!is_rendezvous && fragment->length > CELL_BODY)
		cell->position = channel->put.data - in_lines(fragment->length);
	cell->verb = (uint8_t)fragment->verb;
	cell->flags =
		(uint8_t)((is_rendezvous ? CELL_RENDEZVOUS : 0) | (fragment->last ? CELL_LAST : 0) |
			  (fragment->solicited ? CELL_SOLICITED : 0) |
			  (fragment->invalidates ? CELL_INVALIDATES : 0));
	cell->length = is_rendezvous ? 0 : (uint16_t)fragment->length;
	cell->acted = (uint32_t)channel->link.flow.acted;
	cell->key = fragment->key;
	cell->address = fragment->address;
	atomic_store_explicit(&cell->stamp, ++channel->put.cell, memory_order_release);
	channel_notify(channel, INTEREST_INPUT);
	/* Only a link that is polled finds out that its peer needs a nudge. */
	if (is_rdma(fragment) && unlikely(!list_linked(&channel->link.polling.active)))
		engine_keep_polling(&channel->link);
	/* In a stream, stores would otherwise wait for one line after another. */
	if (channel->room.cell - channel->put.cell > CELLS_AHEAD)
		prefetch_for_writing(
			&channel->out_cells[(channel->put.cell + CELLS_AHEAD) % CELLS]);
}

static ALWAYS_INLINE enum method choose(struct channel *channel, const struct fragment *fragment,
					enum method first)
{
	const struct end *peer = channel->peer;
	const struct means means = {
		channel->may_copy,
		!channel->declined &&
			atomic_load_explicit(&peer->takes_rendezvous, memory_order_relaxed),
		atomic_load_explicit(&peer->interest, memory_order_relaxed),
		first == METHOD_MAPPED && is_rdma(fragment) &&
			atomic_load_explicit(&peer->offers_mappings, memory_order_acquire) &&
			mapped_knows(channel, fragment->key),
	};

	return method_choose(fragment, means, first);
}

/* What passes by the ring must not overtake what is in it. */
static ALWAYS_INLINE bool ring_has_run_dry(struct channel *channel)
{
	struct link *link = &channel->link;

	if (link->flow.confirmed != link->cursor.flow.emitted)
		flow_confirm(link, channel->peer->acted);
	return link->flow.confirmed == link->cursor.flow.emitted;
}

/* In a stream it never would by itself. A message may wait for a receive, so nothing waits for it.
 */
static bool should_let_ring_run_dry(const struct channel *channel)
{
	return channel->followers >= FOLLOWERS_MAX &&
	       !flow_exposure(&channel->link.flow, &channel->link.cursor.flow);
}

static ALWAYS_INLINE bool push(struct channel *channel, const struct fragment *fragment,
			       const void *payload)
{
	if (fragment->length > SMALL_MAX || !has_room(channel, fragment->length))
		return false;
	copy_bytes(claim_room(channel, fragment->length), payload, fragment->length);
	publish(channel, fragment, false);
	if (unlikely(fragment->length > CELL_BODY))
		prepare_room(channel, fragment->length);
	return true;
}

bool ring_push_send(struct link *link, const void *payload, uint32_t length)
{
	return push(channel_of(link), &(struct fragment){ VERB_SEND, true, .length = length },
		    payload);
}

enum push_result ring_push_write(struct link *link, const void *payload, uint32_t length,
				 uint32_t key, uint64_t address, uint8_t flags)
{
	struct channel *channel = channel_of(link);
	struct fragment fragment = { .last = true, .length = length };

	describe_write(&(struct work){ .op = OP_WRITE,
				       .flags = flags,
				       .length = length,
				       .key = key,
				       .remote_address = address },
		       0, &fragment);

	const enum method method = choose(channel, &fragment, METHOD_MAPPED);

	if (method == METHOD_MAPPED)
		return length <= SMALL_MAX && ring_has_run_dry(channel) &&
				       mapped_write(channel, key, address, payload, length)
			       ? PUSH_PLACED
			       : PUSH_REFUSED;
	return method != METHOD_CROSS_MEMORY && push(channel, &fragment, payload) ? PUSH_SENT
										  : PUSH_REFUSED;
}

static bool put_rendezvous(struct channel *channel, const struct fragment *fragment,
			   const struct span *payload, const struct cursor *past)
{
	struct descriptor descriptor;

	if (!has_room(channel, 0) || !rendezvous_begin(channel, fragment, payload, &descriptor))
		return false;
	channel->past_rendezvous = *past;
	memcpy(vacant_cell(channel)->body, &descriptor, sizeof(descriptor));
	publish(channel, fragment, true);
	engine_expect_more(&channel->link);
	return true;
}

static void put_copy(struct channel *channel, const struct fragment *fragment,
		     const struct span *payload)
{
	if (has_payload(fragment->verb))
		span_gather(payload, claim_room(channel, fragment->length));
	else
		memcpy(vacant_cell(channel)->body, &fragment->atomic, CELL_BODY);
	publish(channel, fragment, false);
	channel->turn_bytes += fragment->length;
	if (fragment->last && fragment->verb != VERB_NOTICE)
		channel->declined = false;
	else if (!fragment->last)
		engine_expect_more(&channel->link);
}

/* The next request, if nothing of ours is ahead of it. */
static const struct work *request_alone(struct channel *channel)
{
	if (!ring_has_run_dry(channel))
		return NULL;
	outbound_settle(&channel->link);
	return outbound_alone(&channel->link);
}

/* The methods that leave the ring out. STEP_NONE if the fragment must go through it. */
static enum step put_directly(struct channel *channel, const struct fragment *fragment,
			      enum method *method)
{
	struct link *link = &channel->link;
	const struct work *work = *method <= METHOD_CROSS_MEMORY ? request_alone(channel) : NULL;

	if (*method == METHOD_MAPPED) {
		if (work ? mapped_transfer(channel, work)
			 : link->cursor.stage == STAGE_BETWEEN &&
				    should_let_ring_run_dry(channel)) {
			channel->followers = work ? 0 : channel->followers;
			link->cursor.favours_request = false;
			return work || outbound_owes(link) ? STEP_MADE : STEP_BLOCKED;
		}
		channel->followers++;
		*method = choose(channel, fragment, METHOD_CROSS_MEMORY);
	} else if (is_request(fragment)) {
		channel->followers = 0;
		channel->sliced_bytes = 0;
	}
	if (*method != METHOD_CROSS_MEMORY)
		return STEP_NONE;
	if (work && direct_transfer(channel, work))
		return STEP_MADE;
	*method = choose(channel, fragment, METHOD_RENDEZVOUS);
	return STEP_NONE;
}

static uint32_t chunk_size(const struct channel *channel)
{
	return MIN(channel->data_size / 2, (uint32_t)CHUNK);
}

static enum step put_next(struct channel *channel)
{
	struct link *link = &channel->link;
	const bool is_chunked =
		channel->declined || !(channel->may_copy || channel->peer->takes_rendezvous);
	struct cursor ahead = link->cursor;
	struct fragment fragment;
	struct span payload;
	bool is_ready =
		outbound_next(link, &ahead, is_chunked ? CHUNK : COPY_MAX, &fragment, &payload);

	if (is_ready) {
		enum method method = choose(channel, &fragment, METHOD_MAPPED);
		const enum step step = put_directly(channel, &fragment, &method);

		if (step != STEP_NONE)
			return step;
		if (method == METHOD_RENDEZVOUS &&
		    put_rendezvous(channel, &fragment, &payload, &ahead))
			return STEP_MADE;
		while (MIN(fragment.length, (uint32_t)CHUNK) > chunk_size(channel) &&
		       room_grow(channel))
			;
	}
	if (is_ready && fragment.length > chunk_size(channel)) {
		ahead = link->cursor;
		is_ready = outbound_next(link, &ahead, chunk_size(channel), &fragment, &payload);
	}
	if (is_ready && !has_room(channel, fragment.length))
		return STEP_BLOCKED;

	const bool has_passed_binds = ahead.request != link->cursor.request;

	link->cursor = ahead;
	if (is_ready)
		put_copy(channel, &fragment, &payload);
	outbound_sent(link);
	return is_ready || has_passed_binds ? STEP_MADE : STEP_NONE;
}

/* Returns whether there is more to send, which must wait for the peer or for the next turn. */
static bool fill(struct channel *channel)
{
	enum step step = STEP_MADE;

	if (unlikely(channel_in_rendezvous(channel)))
		rendezvous_tend(channel);
	while (step == STEP_MADE && !outbound_is_idle(&channel->link))
		step = channel_in_rendezvous(channel) || channel->turn_bytes >= TURN_BYTES
			       ? STEP_BLOCKED
			       : put_next(channel);
	return step == STEP_BLOCKED;
}

void ring_transmit(struct link *link)
{
	struct channel *channel = channel_of(link);
	const bool was_blocked = channel->blocked;

	channel->turn_bytes = 0;
	channel->blocked = fill(channel) && !link_is_mute(link);
	/* No signal will come for what only the end of the turn has left. */
	if (channel->blocked && (!was_blocked || channel->turn_bytes >= TURN_BYTES))
		engine_activate(link);
}
