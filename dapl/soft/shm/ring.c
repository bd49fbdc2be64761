// SPDX-License-Identifier: BSD-2-Clause
/* Fragments into and out of the rings. Whatever the peer has written is read once, and checked. */
#include "dapl/soft/shm/channel.h"
#include "dapl/soft/small.h"

enum {
	/* Small enough for the two ends to copy one message at the same time. */
	CHUNK = 32 << 10,
	/* The IA's lock is held while one is copied. */
	OFFER_MAX = 4 << 20,
	/* A whole message up to this size may take the short way. */
	SMALL_MAX = 8 << 10,
	CELLS_PER_TURN = 32,
	CELLS_AHEAD = 4,
};

static_assert(sizeof(((struct fragment *)0)->atomic) == CELL_BODY, "a body holds any particulars");
static_assert(sizeof(struct terms) <= CELL_BODY, "or any terms");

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

static ALWAYS_INLINE void publish(struct channel *channel, struct cell *cell)
{
	atomic_store_explicit(&cell->stamp, ++channel->put.cell, memory_order_release);
	channel_notify(channel, INTEREST_INPUT);
	/* In a stream, stores would otherwise wait for one line after another. */
	if (channel->room.cell - channel->put.cell > CELLS_AHEAD)
		prefetch_for_writing(
			&channel->out_cells[(channel->put.cell + CELLS_AHEAD) % CELLS]);
}

static void put_header(struct channel *channel, const struct fragment *fragment, unsigned flags)
{
	struct cell *cell = vacant_cell(channel);

	cell->verb = (uint8_t)fragment->verb;
	cell->flags = (uint8_t)(flags | (fragment->last ? CELL_LAST : 0) |
				(fragment->solicited ? CELL_SOLICITED : 0) |
				(fragment->invalidates ? CELL_INVALIDATES : 0));
	cell->length = fragment->length;
	cell->key = fragment->key;
	cell->address = fragment->address;
	publish(channel, cell);
}

static ALWAYS_INLINE void *claim_room(struct channel *channel, uint32_t length)
{
	return likely(length <= CELL_BODY)
		       ? vacant_cell(channel)->body
		       : channel->out_data + claim_data(&channel->put.data, length);
}

static void put(struct channel *channel, const struct fragment *fragment,
		const struct span *payload)
{
	if (has_payload(fragment->verb))
		span_gather(payload, claim_room(channel, fragment->length));
	else
		memcpy(vacant_cell(channel)->body, &fragment->atomic, CELL_BODY);
	put_header(channel, fragment, 0);
}

bool ring_push(struct link *link, const DAT_RMR_TRIPLET *remote, const void *payload,
	       uint32_t length)
{
	struct channel *channel = channel_of(link);

	/* A write to a peer that is not polling may be quicker by a cross-memory call. */
	if (length > SMALL_MAX || !has_room(channel, 2 * SMALL_MAX) ||
	    (remote && atomic_load_explicit(&channel->peer->interest, memory_order_relaxed)))
		return false;

	struct cell *cell = vacant_cell(channel);

	copy_bytes(claim_room(channel, length), payload, length);
	cell->verb = remote ? VERB_WRITE : VERB_SEND;
	cell->flags = CELL_LAST;
	cell->length = length;
	cell->key = remote ? remote->rmr_context : 0;
	cell->address = remote ? remote->virtual_address : 0;
	publish(channel, cell);
	return true;
}

/* Puts the next fragment, by an offer if it is large. False if there is none. */
static bool put_next(struct channel *channel)
{
	struct link *link = &channel->link;
	const bool may_offer = !channel->declined && channel->peer->takes_offers;
	struct cursor ahead = link->cursor;
	struct fragment fragment;
	struct span payload;
	struct terms terms;
	bool is_ready =
		outbound_next(link, &ahead, may_offer ? OFFER_MAX : CHUNK, &fragment, &payload);

	if (is_ready && fragment.length > CHUNK) {
		progress_expect_more(link->sia);
		if (offer_make(channel, &fragment, &payload, &terms)) {
			channel->past_offer = ahead;
			memcpy(vacant_cell(channel)->body, &terms, sizeof(terms));
			put_header(channel, &fragment, CELL_OFFER);
			return true;
		}
		ahead = link->cursor;
		is_ready = outbound_next(link, &ahead, CHUNK, &fragment, &payload);
	}

	const bool has_passed_binds = ahead.request != link->cursor.request;

	link->cursor = ahead;
	if (!is_ready) {
		outbound_sent(link);
		return has_passed_binds;
	}
	put(channel, &fragment, &payload);
	if (fragment.last && fragment.verb != VERB_NOTICE)
		channel->declined = false;
	else if (!fragment.last)
		progress_expect_more(link->sia);
	outbound_sent(link);
	return true;
}

/* Returns whether it must wait for the peer. */
static bool fill(struct channel *channel)
{
	if (unlikely(channel_is_offering(channel)))
		offer_tend(channel);
	while (!outbound_is_idle(&channel->link)) {
		if (channel_is_offering(channel))
			return true;
		if (direct_transfer(channel))
			continue;
		/* A chunk may have to skip the end of the ring. */
		if (!has_room(channel, 2 * CHUNK))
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

	channel->blocked = fill(channel) && !link_is_mute(link);
	if (channel->blocked && !was_blocked)
		progress_activate(link);
}

void ring_tell_taken(struct channel *channel)
{
	struct end *own = channel->own;

	if (!channel->link.held_size && !channel->link.fault)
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
	const uint32_t limit = flags & CELL_OFFER ? OFFER_MAX : CHUNK;

	if (fragment.verb >= VERBS || fragment.length > (has_payload(fragment.verb) ? limit : 0) ||
	    (!has_payload(fragment.verb) && !fragment.last)) {
		link_refuse(&channel->link, FAULT_MALFORMED, NULL);
		return true;
	}
	if (flags & CELL_OFFER) {
		struct terms terms;

		memcpy(&terms, (const void *)cell->body, sizeof(terms));
		if (!offer_take(channel, &fragment, &terms))
			return false;
	} else {
		if (!has_payload(fragment.verb))
			memcpy(&fragment.atomic, (const void *)cell->body, CELL_BODY);
		inbound_deliver(&channel->link, &fragment,
				payload_of(channel, cell, fragment.length, &channel->got.data));
	}
	channel->got.cell++;
	if (channel->link.fault)
		return true;
	if (fragment.last && (fragment.verb == VERB_WRITE || fragment.verb == VERB_READ))
		direct_grant(channel, fragment.key);
	if (!fragment.last)
		progress_expect_more(channel->link.sia);
	if (fragment.length > SMALL_MAX)
		ring_tell_taken(channel);
	return true;
}

static ALWAYS_INLINE bool take(struct channel *channel, const volatile struct cell *cell)
{
	const uint32_t length = cell->length;
	uint32_t past_payload = channel->got.data;

	/* The cell may be an answer to what was on offer. */
	if (unlikely(channel_is_offering(channel)))
		offer_tend(channel);
	if (cell->verb != VERB_SEND || cell->flags != CELL_LAST || length > SMALL_MAX ||
	    !small_message(&channel->link, payload_of(channel, cell, length, &past_payload),
			   length))
		return take_fragment(channel, cell);
	channel->got = (struct position){ channel->got.cell + 1, past_payload };
	return true;
}

static ALWAYS_INLINE bool wants_input(const struct link *link)
{
	return likely(!link->fault) && (likely(!link->held_size) || !inbound_is_full(link));
}

/* In a conversation an answer will follow, and a look at the next cell would only delay it. */
static ALWAYS_INLINE uint32_t cells_to_take(struct channel *channel, const struct cell *cell)
{
	if (channel->put.cell == channel->put_at_last_input)
		return CELLS_PER_TURN;
	channel->put_at_last_input = channel->put.cell;
	prefetch_for_writing(vacant_cell(channel));
	/* A write's receipt is not left lying, as the caller may not poll again. */
	return cell->verb == VERB_WRITE ? 2 : 1;
}

static NOINLINE bool take_and_give(struct channel *channel, const struct cell *cell)
{
	struct link *link = &channel->link;
	const uint32_t put_before = channel->put.cell;
	const uint32_t limit = cell ? cells_to_take(channel, cell) : 0;
	const bool was_blocked = channel->blocked;
	uint32_t count = 0;

	while (cell && wants_input(link) && take(channel, cell)) {
		cell = ++count < limit ? next_cell(channel) : NULL;
		/* With a backlog the sender is probably done with the cells further on too. */
		if (cell)
			__builtin_prefetch(
				&channel->in_cells[(channel->got.cell + CELLS_AHEAD) % CELLS]);
	}
	channel_tell_acted(channel);
	/* The peer seldom looks, so this is put off until there is nothing better to do. */
	if (channel->got.cell - channel->cells_told > (count ? CELLS_PER_TURN - 1 : 0))
		ring_tell_taken(channel);
	if (unlikely(channel->blocked) || (count && !outbound_is_idle(link)))
		ring_transmit(link);
	return count || put_before != channel->put.cell || was_blocked != channel->blocked;
}

bool ring_receive(struct link *link)
{
	struct channel *channel = channel_of(link);
	const struct cell *cell = next_cell(channel);

	return (cell || channel->blocked || channel->got.cell != channel->cells_told) &&
	       take_and_give(channel, cell);
}

void ring_drain(struct channel *channel)
{
	const struct cell *cell;
	uint32_t count = 0;

	if (channel_is_offering(channel))
		offer_tend(channel);
	while (count < CELLS && !channel->link.fault && (cell = next_cell(channel)) &&
	       take(channel, cell))
		count++;
	channel_tell_acted(channel);
}
