// SPDX-License-Identifier: BSD-2-Clause
/* Fragments into and out of the rings. Whatever the peer has written is read once, and checked. */
#include "dapl/soft/inbound.h"
#include "dapl/soft/shm/channel.h"

enum {
	/* Up to this size a message is sent from within the post, and its room is given back
	 * lazily. */
	SMALL_MAX = 8 << 10,
	CELLS_PER_TURN = 128,
	CELLS_PER_REPORT = 32,
	CELLS_AHEAD = 4,
};

static_assert(sizeof(((struct fragment *)0)->atomic) == CELL_BODY, "a body holds any particulars");
static_assert(sizeof(struct descriptor) <= CELL_BODY, "or a descriptor");

static ALWAYS_INLINE bool has_payload(enum verb verb)
{
	return verb == VERB_SEND || verb == VERB_WRITE || verb == VERB_READ_RESPONSE;
}

/* Moves the position past a payload, which never wraps, and returns its offset. */
static ALWAYS_INLINE uint32_t claim_data(uint32_t *position, uint32_t length)
{
	if (*position % DATA_SIZE + length > DATA_SIZE)
		*position += DATA_SIZE - *position % DATA_SIZE;

	const uint32_t offset = *position % DATA_SIZE;

	*position += (length + LINE - 1) / LINE * LINE;
	return offset;
}

static ALWAYS_INLINE bool seems_to_fit(const struct channel *channel, uint32_t data)
{
	return channel->put.cell != channel->room.cell &&
	       channel->room.data - channel->put.data >= data;
}

static ALWAYS_INLINE bool has_room(struct channel *channel, uint32_t data)
{
	if (likely(seems_to_fit(channel, data)))
		return true;
	channel->room = (struct position){ channel->peer->cells_taken + CELLS,
					   channel->peer->data_taken + DATA_SIZE };
	return seems_to_fit(channel, data);
}

static ALWAYS_INLINE struct cell *vacant_cell(const struct channel *channel)
{
	return &channel->out_cells[channel->put.cell % CELLS];
}

static ALWAYS_INLINE void publish(struct channel *channel, struct cell *cell,
				  enum interest interest)
{
	atomic_store_explicit(&cell->stamp, ++channel->put.cell, memory_order_release);
	channel_notify(channel, interest);
	/* In a stream, stores would otherwise wait for one line after another. */
	if (channel->room.cell - channel->put.cell > CELLS_AHEAD)
		prefetch_for_writing(
			&channel->out_cells[(channel->put.cell + CELLS_AHEAD) % CELLS]);
}

static ALWAYS_INLINE void put_header(struct channel *channel, const struct fragment *fragment,
				     unsigned flags)
{
	struct cell *cell = vacant_cell(channel);
	const bool is_receipt = fragment->verb == VERB_READ_RESPONSE && !fragment->length &&
				channel->link.peer.gives_receipts;

	cell->verb = (uint8_t)fragment->verb;
	cell->flags = (uint8_t)(flags | (fragment->last ? CELL_LAST : 0) |
				(fragment->solicited ? CELL_SOLICITED : 0) |
				(fragment->invalidates ? CELL_INVALIDATES : 0));
	cell->length = fragment->length;
	cell->key = fragment->key;
	cell->address = fragment->address;
	publish(channel, cell, is_receipt ? INTEREST_RECEIPTS : INTEREST_INPUT);
}

static ALWAYS_INLINE enum method choose(const struct channel *channel,
					const struct fragment *fragment, enum method first)
{
	const struct means means = {
		channel->may_copy,
		!channel->declined && atomic_load_explicit(&channel->peer->takes_rendezvous,
							   memory_order_relaxed),
		atomic_load_explicit(&channel->peer->interest, memory_order_relaxed),
	};

	return method_choose(fragment, means, first);
}

/* Where the payload goes, for METHOD_INLINE or METHOD_RING. */
static ALWAYS_INLINE void *claim_room(struct channel *channel, enum method method, uint32_t length)
{
	return likely(method == METHOD_INLINE)
		       ? vacant_cell(channel)->body
		       : channel->out_data + claim_data(&channel->put.data, length);
}

bool ring_push(struct link *link, enum verb verb, uint32_t key, uint64_t address,
	       const void *payload, uint32_t length)
{
	struct channel *channel = channel_of(link);
	const struct fragment fragment = { verb == VERB_SEND ? VERB_SEND : VERB_WRITE, true,
					   .length = length, .key = key, .address = address };

	if (length > SMALL_MAX || !has_room(channel, 2 * SMALL_MAX))
		return false;

	const enum method method =
		verb == VERB_SEND ? method_choose(&fragment, (struct means){ 0 }, METHOD_RING)
				  : choose(channel, &fragment, METHOD_CROSS_MEMORY);

	if (method == METHOD_CROSS_MEMORY)
		return false;
	copy_bytes(claim_room(channel, method, length), payload, length);
	put_header(channel, &fragment, 0);
	return true;
}

static bool put_rendezvous(struct channel *channel, const struct fragment *fragment,
			   const struct span *payload, const struct cursor *past)
{
	struct descriptor descriptor;

	if (!rendezvous_begin(channel, fragment, payload, &descriptor))
		return false;
	channel->past_rendezvous = *past;
	memcpy(vacant_cell(channel)->body, &descriptor, sizeof(descriptor));
	put_header(channel, fragment, CELL_RENDEZVOUS);
	engine_expect_more(&channel->link);
	return true;
}

static void put_copy(struct channel *channel, const struct fragment *fragment,
		     const struct span *payload)
{
	if (has_payload(fragment->verb))
		span_gather(payload, claim_room(channel, choose(channel, fragment, METHOD_RING),
						fragment->length));
	else
		memcpy(vacant_cell(channel)->body, &fragment->atomic, CELL_BODY);
	put_header(channel, fragment, 0);
	channel->turn_bytes += fragment->length;
	if (fragment->last && fragment->verb != VERB_NOTICE)
		channel->declined = false;
	else if (!fragment->last)
		engine_expect_more(&channel->link);
}

/* Moves the next fragment by the best method that works. False if there is none. */
static bool put_next(struct channel *channel)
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
		enum method method = choose(channel, &fragment, METHOD_CROSS_MEMORY);

		if (method == METHOD_CROSS_MEMORY && direct_transfer(channel))
			return true;
		if (method == METHOD_CROSS_MEMORY)
			method = choose(channel, &fragment, METHOD_RENDEZVOUS);
		if (method == METHOD_RENDEZVOUS &&
		    put_rendezvous(channel, &fragment, &payload, &ahead))
			return true;
	}
	if (is_ready && fragment.length > CHUNK) {
		ahead = link->cursor;
		is_ready = outbound_next(link, &ahead, CHUNK, &fragment, &payload);
	}

	const bool has_passed_binds = ahead.request != link->cursor.request;

	link->cursor = ahead;
	if (is_ready)
		put_copy(channel, &fragment, &payload);
	outbound_sent(link);
	return is_ready || has_passed_binds;
}

/* Returns whether there is more to send, which must wait for the peer or for the next turn. */
static bool fill(struct channel *channel)
{
	if (unlikely(channel_in_rendezvous(channel)))
		rendezvous_tend(channel);
	while (!outbound_is_idle(&channel->link)) {
		/* A chunk may have to skip the end of the ring. */
		if (channel_in_rendezvous(channel) || channel->turn_bytes >= TURN_BYTES ||
		    !has_room(channel, 2 * CHUNK))
			return true;
		if (!put_next(channel))
			return false;
	}
	return false;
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

void ring_tell_taken(struct channel *channel)
{
	struct end *own = channel->own;

	if (!channel->link.unexpected_size && !channel->link.fault)
		atomic_store_explicit(&own->cells_settled, channel->got.cell, memory_order_release);
	if (channel->cells_told == channel->got.cell)
		return;
	channel->cells_told = channel->got.cell;
	atomic_store_explicit(&own->data_taken, channel->got.data, memory_order_release);
	atomic_store_explicit(&own->cells_taken, channel->got.cell, memory_order_release);
	channel_notify(channel, INTEREST_ROOM);
}

static ALWAYS_INLINE const struct cell *next_cell(const struct channel *channel)
{
	const struct cell *cell = &channel->in_cells[channel->got.cell % CELLS];

	return atomic_load_explicit(&cell->stamp, memory_order_acquire) == channel->got.cell + 1
		       ? cell
		       : NULL;
}

/* Moves the position past the payload. */
static ALWAYS_INLINE const void *payload_of(const struct channel *channel,
					    const volatile struct cell *cell, uint32_t length,
					    uint32_t *position)
{
	return likely(length <= CELL_BODY) ? (const void *)cell->body
					   : channel->in_data + claim_data(position, length);
}

/* False if the cell must wait. */
static NOINLINE bool take_fragment(struct channel *channel, const volatile struct cell *cell)
{
	const uint8_t flags = cell->flags;
	struct fragment fragment = {
		.verb = cell->verb,
		.last = flags & CELL_LAST,
		.solicited = flags & CELL_SOLICITED,
		.invalidates = flags & CELL_INVALIDATES,
		.length = cell->length,
		.key = cell->key,
		.address = cell->address,
	};
	const uint32_t limit = flags & CELL_RENDEZVOUS ? COPY_MAX : CHUNK;

	if (fragment.verb >= VERBS || fragment.length > (has_payload(fragment.verb) ? limit : 0) ||
	    (!has_payload(fragment.verb) && !fragment.last)) {
		link_refuse(&channel->link, FAULT_MALFORMED, NULL);
		return true;
	}
	if (flags & CELL_RENDEZVOUS) {
		struct descriptor descriptor;

		memcpy(&descriptor, (const void *)cell->body, sizeof(descriptor));
		if (!rendezvous_take(channel, &fragment, &descriptor))
			return false;
	} else {
		if (!has_payload(fragment.verb))
			memcpy(&fragment.atomic, (const void *)cell->body, CELL_BODY);
		inbound_deliver(&channel->link, &fragment,
				payload_of(channel, cell, fragment.length, &channel->got.data));
	}
	channel->got.cell++;
	channel->turn_bytes += fragment.length;
	if (channel->link.fault)
		return true;
	if (fragment.last && (fragment.verb == VERB_WRITE || fragment.verb == VERB_READ))
		direct_grant(channel, fragment.key);
	if (!fragment.last)
		engine_expect_more(&channel->link);
	if (fragment.length > SMALL_MAX)
		ring_tell_taken(channel);
	return true;
}

static ALWAYS_INLINE bool take(struct channel *channel, const volatile struct cell *cell)
{
	const uint32_t length = cell->length;
	uint32_t past_payload = channel->got.data;

	/* The cell may be an answer to a rendezvous of ours. */
	if (unlikely(channel_in_rendezvous(channel)))
		rendezvous_tend(channel);
	if (cell->verb != VERB_SEND || cell->flags != CELL_LAST || length > SMALL_MAX ||
	    !inbound_place_at_once(&channel->link, payload_of(channel, cell, length, &past_payload),
				   length))
		return take_fragment(channel, cell);
	channel->got = (struct position){ channel->got.cell + 1, past_payload };
	return true;
}

static ALWAYS_INLINE bool wants_input(const struct link *link)
{
	return likely(!link->fault) && (likely(!link->unexpected_size) || !inbound_is_full(link));
}

/*
 * The caller has events to collect, and then receives to post. A message that would have to be
 * copied to the unexpected queue is better left until then.
 */
static ALWAYS_INLINE bool had_better_wait(struct link *link, const volatile struct cell *cell)
{
	return cell->verb == VERB_SEND && unlikely(!queue_count(&link->ep->receives)) &&
	       !link->unexpected_size &&
	       inbound_would_hold(link, &(struct fragment){ .verb = VERB_SEND });
}

/* Returns how many cells it took. */
static ALWAYS_INLINE uint32_t take_turn(struct channel *channel, const struct cell *cell)
{
	struct link *link = &channel->link;
	uint32_t count = 0;

	/* In a conversation, an answer is about to follow. */
	if (channel->put.cell != channel->put_at_last_input)
		prefetch_for_writing(vacant_cell(channel));
	channel->put_at_last_input = channel->put.cell;
	while (wants_input(link) && take(channel, cell) && ++count < CELLS_PER_TURN &&
	       channel->turn_bytes < TURN_BYTES && (cell = next_cell(channel)) &&
	       !had_better_wait(link, cell))
		/* With a backlog the sender is probably done with the cells further on too. */
		__builtin_prefetch(&channel->in_cells[(channel->got.cell + CELLS_AHEAD) % CELLS]);
	return count;
}

static NOINLINE bool take_and_give(struct channel *channel, const struct cell *cell)
{
	struct link *link = &channel->link;
	const uint32_t put_before = channel->put.cell;
	const bool was_blocked = channel->blocked;

	channel->turn_bytes = 0;

	const uint32_t count = cell ? take_turn(channel, cell) : 0;

	channel_tell_acted(channel);
	/* The peer seldom looks, so this is put off until there is nothing better to do. */
	if (channel->got.cell - channel->cells_told > (count ? CELLS_PER_REPORT - 1 : 0))
		ring_tell_taken(channel);
	if (unlikely(channel->blocked) || (count && !outbound_is_idle(link)))
		ring_transmit(link);
	return count || put_before != channel->put.cell || channel->turn_bytes ||
	       was_blocked != channel->blocked;
}

bool ring_receive(struct link *link)
{
	struct channel *channel = channel_of(link);
	const struct cell *cell = next_cell(channel);

	/* A turn goes on until it finds a cell empty, and that look should not miss the cache. */
	__builtin_prefetch(&channel->in_cells[(channel->got.cell + 1) % CELLS]);
	return (cell || channel->blocked || channel->got.cell != channel->cells_told) &&
	       take_and_give(channel, cell);
}

void ring_drain(struct channel *channel)
{
	const struct cell *cell;
	uint32_t count = 0;

	if (channel_in_rendezvous(channel))
		rendezvous_tend(channel);
	while (count < CELLS && !channel->link.fault && (cell = next_cell(channel)) &&
	       take(channel, cell))
		count++;
	channel_tell_acted(channel);
}
