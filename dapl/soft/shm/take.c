// SPDX-License-Identifier: BSD-2-Clause
/* A channel's input. Whatever the peer has written is read once, and checked. */
#include "dapl/soft/inbound.h"
#include "dapl/soft/shm/channel.h"

enum {
	CELLS_PER_TURN = 128,
	CELLS_PER_REPORT = 32,
	CELLS_AHEAD = 4,
	LINES_POLLED = 4,
};

void ring_tell_acted(struct channel *channel)
{
	atomic_store_explicit(&channel->own->acted, channel->link.flow.acted, memory_order_release);
	if (channel->owes_receipt) {
		/* A write that is held is still to be acted on. */
		channel->owes_receipt = channel->link.unexpected_size;
		channel_notify(channel, INTEREST_RECEIPTS);
	}
}

void ring_tell_taken(struct channel *channel)
{
	struct end *own = channel->own;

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

/* Moves the position past the payload. The segment has room for any chunk at any position. */
static ALWAYS_INLINE const void *payload_of(const struct channel *channel,
					    const volatile struct cell *cell, uint32_t length,
					    uint32_t *past)
{
	if (likely(length <= CELL_BODY))
		return (const void *)cell->body;

	const uint32_t position = cell->position;

	*past = position + in_lines(length);
	return channel->in_data + position % DATA_SIZE;
}

/* The peer's write, read or atomic has been taken, and was not refused. */
static ALWAYS_INLINE void note_rdma(struct channel *channel, uint32_t key, bool wants_receipt)
{
	channel->owes_receipt |= wants_receipt;
	if (grant_slot(channel->own, key) == GRANTS)
		grant_add(channel, key);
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
	struct descriptor descriptor;

	if (flags & CELL_RENDEZVOUS) {
		memcpy(&descriptor, (const void *)cell->body, sizeof(descriptor));
		fragment.length = descriptor.length;
	}
	if (fragment.verb >= VERBS || fragment.length > (has_payload(fragment.verb) ? limit : 0) ||
	    (!has_payload(fragment.verb) && !fragment.last)) {
		link_refuse(&channel->link, FAULT_MALFORMED, NULL);
		return true;
	}
	if (flags & CELL_RENDEZVOUS) {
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
	if (fragment.last && is_rdma(&fragment))
		note_rdma(channel, fragment.key, fragment.solicited);
	/* The result of a rendezvous has gone out ahead of that. */
	if (flags & CELL_RENDEZVOUS)
		ring_tell_acted(channel);
	if (!fragment.last)
		engine_expect_more(&channel->link);
	if (fragment.length > SMALL_MAX)
		ring_tell_taken(channel);
	return true;
}

static NOINLINE bool take_write(struct channel *channel, const volatile struct cell *cell)
{
	const uint32_t length = cell->length, key = cell->key;
	const uint8_t flags = cell->flags;
	uint32_t past_payload = channel->got.data;

	if ((flags & ~CELL_SOLICITED) != CELL_LAST || length > SMALL_MAX ||
	    !inbound_write_at_once(&channel->link, key, cell->address,
				   payload_of(channel, cell, length, &past_payload), length))
		return take_fragment(channel, cell);
	channel->got = (struct position){ channel->got.cell + 1, past_payload };
	note_rdma(channel, key, flags & CELL_SOLICITED);
	return true;
}

static ALWAYS_INLINE bool take(struct channel *channel, const volatile struct cell *cell)
{
	const uint32_t length = cell->length;
	uint32_t past_payload = channel->got.data;

	/* The cell may be an answer to a rendezvous of ours. */
	if (unlikely(channel_in_rendezvous(channel)))
		rendezvous_tend(channel);
	if (cell->verb != VERB_SEND)
		return cell->verb == VERB_WRITE ? take_write(channel, cell)
						: take_fragment(channel, cell);
	if (cell->flags != CELL_LAST || length > SMALL_MAX ||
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

/* With a backlog the sender is probably done with what lies further on too. */
static ALWAYS_INLINE void read_ahead(const struct channel *channel,
				     const volatile struct cell *next)
{
	const uint32_t length = next->length;

	__builtin_prefetch(&channel->in_cells[(channel->got.cell + CELLS_AHEAD) % CELLS]);
	if (unlikely(length > CELL_BODY) && length <= LINES_POLLED * LINE)
		for (uint32_t at = 0; at < length; at += LINE)
			__builtin_prefetch(channel->in_data + channel->got.data % DATA_SIZE +
					   (size_t)CELLS_AHEAD * in_lines(length) + at);
}

/* Returns how many cells it took. */
static ALWAYS_INLINE uint32_t take_turn(struct channel *channel, const struct cell *cell)
{
	struct link *link = &channel->link;
	const uint32_t data_before = channel->got.data;
	uint32_t count = 0;

	/* In a conversation, an answer is about to follow. */
	if (channel->put.cell != channel->put_at_last_input)
		prefetch_for_writing(vacant_cell(channel));
	channel->put_at_last_input = channel->put.cell;
	while (wants_input(link) && take(channel, cell) && ++count < CELLS_PER_TURN &&
	       channel->turn_bytes < TURN_BYTES && (cell = next_cell(channel)) &&
	       !had_better_wait(link, cell))
		read_ahead(channel, cell);

	const uint32_t lines = (channel->got.data - data_before) / LINE;

	channel->expected_lines = lines <= LINES_POLLED ? lines : 0;
	return count;
}

static NOINLINE bool take_and_give(struct channel *channel, const struct cell *cell)
{
	struct link *link = &channel->link;
	const uint32_t put_before = channel->put.cell;
	const bool was_blocked = channel->blocked;

	channel->turn_bytes = 0;

	const uint32_t count = cell ? take_turn(channel, cell) : 0;

	if (count)
		ring_tell_acted(channel);
	/* The peer seldom looks, so this is put off until there is nothing better to do. */
	if (channel->got.cell - channel->cells_told > (count ? CELLS_PER_REPORT - 1 : 0))
		ring_tell_taken(channel);
	if (unlikely(channel->blocked) || (count && !outbound_is_idle(link)))
		ring_transmit(link);
	return count || put_before != channel->put.cell || channel->turn_bytes ||
	       was_blocked != channel->blocked;
}

/* A receipt is the peer's position: in a cell that was coming anyway, or else in its end. */
static void collect_receipts(struct channel *channel, const volatile struct cell *cell)
{
	struct link *link = &channel->link;
	const uint64_t awaited = link->cursor.flow.emitted - link->flow.confirmed;

	if (cell && (uint32_t)(cell->acted - link->flow.confirmed) == awaited)
		link->flow.confirmed += awaited;
	else if (awaited)
		flow_confirm(link, channel->peer->acted);
	if (link->flow.confirmed == channel->settled)
		return;
	channel->settled = link->flow.confirmed;
	outbound_settle(link);
	if (unlikely(link->life.state != LIFE_OPEN))
		life_review(link);
}

/* The peer's consumer may have stopped polling, and its thread would be slow to notice. */
static void note_wait(struct channel *channel, bool has_advanced)
{
	struct link *link = &channel->link;
	const bool is_served = has_advanced || channel->pulled ||
			       (channel_in_rendezvous(channel) &&
				channel->own->rendezvous.state != RENDEZVOUS_OPEN);

	if (is_served)
		stall_note_answer(&channel->stall);
	else if (stall_note_poll(&channel->stall) && stall_is_long(&channel->stall, clock_now()) &&
		 op_traits[queue_oldest(&link->ep->requests)->op].remote &&
		 !channel->peer->interest)
		engine_nudge(link, channel->peer->doorbell);
}

static ALWAYS_INLINE bool receive(struct channel *channel, const struct cell *cell)
{
	return (cell || channel->blocked || channel->got.cell != channel->cells_told) &&
	       take_and_give(channel, cell);
}

static NOINLINE bool receive_with_requests(struct channel *channel, const struct cell *cell)
{
	const struct work_queue *requests = &channel->link.ep->requests;
	const uint32_t oldest = queue_head(requests), offset = channel->link.response_offset;

	collect_receipts(channel, cell);

	const bool moved = receive(channel, cell);
	const bool has_advanced =
		oldest != queue_head(requests) || offset != channel->link.response_offset;

	note_wait(channel, has_advanced || (moved && channel->turn_bytes > SMALL_MAX));
	return moved || has_advanced;
}

bool ring_receive(struct link *link)
{
	struct channel *channel = channel_of(link);
	const struct cell *cell = next_cell(channel);

	/* A turn goes on until it finds a cell empty, and that look should not miss the cache. */
	__builtin_prefetch(&channel->in_cells[(channel->got.cell + 1) % CELLS]);
	/* Nor should a short payload be fetched only after its cell. */
	if (unlikely(channel->expected_lines))
		for (size_t line = 0; line < channel->expected_lines; line++)
			__builtin_prefetch(channel->in_data + channel->got.data % DATA_SIZE +
					   line * LINE);
	return queue_count(&link->ep->requests) ? receive_with_requests(channel, cell)
						: receive(channel, cell);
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
	ring_tell_acted(channel);
}
