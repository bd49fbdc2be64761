// SPDX-License-Identifier: BSD-2-Clause
/* The process that plays one end. It checks by itself what needs no knowledge of the other. */
#include "test/faults/endings/plot.h"

#define STOP_TIME (100 * (uint64_t)MILLISECOND)
#define BYSTANDER_SEED 99

static struct end *self;
static struct record *record;
static struct side side;
static struct region memory;
static DAT_EVD_HANDLE events;
static DAT_SRQ_HANDLE srq;
static DAT_EP_HANDLE bystander; /* the end of that connection which is on the SRQ */
static unsigned requests_ended, receives_ended, bystander_received;
static bool receive_failed, is_freed;

static void reach_with_peer(enum stage stage, enum stage peers)
{
	record->stage = stage;
	while (self->peer->record.stage < peers)
		usleep(100);
}

static DAT_LMR_TRIPLET at(enum area area, size_t index, size_t length)
{
	return segment(&memory, (size_t)(slot(self, area, index) - memory.bytes), length);
}

static void post_receive(void)
{
	const unsigned number = record->receives_posted++;
	DAT_LMR_TRIPLET buffer = at(INBOX, number, receive_length(self, number));
	const DAT_DTO_COOKIE cookie = { .as_64 = number };

	expect(number < SLOTS);
	must(srq ? dat_srq_post_recv(srq, 1, &buffer, cookie)
		 : dat_ep_post_recv(side.ep, 1, &buffer, cookie, 0));
}

static void post_requests(void)
{
	for (unsigned i = 0; i < self->script.count; i++) {
		const struct step *step = &self->script.steps[i];
		DAT_LMR_TRIPLET local = at(step->op == READ ? FETCHED : OUTBOX, i, step->length);
		DAT_RMR_TRIPLET remote = { (uintptr_t)slot(self->peer,
							   step->op == READ ? SHELF : TARGET, i),
					   (DAT_SEG_LENGTH)step->length, self->peer->record.key };

		post(&side, step->op, .iov = &local, .segments = 1, .remote = &remote, .cookie = i);
	}
}

static void on_request(const DAT_DTO_COMPLETION_EVENT_DATA *done)
{
	const unsigned number = requests_ended++;
	const struct step *step = &self->script.steps[number];

	expect(number < self->script.count);
	expect_eq(done->user_cookie.as_64, number);
	if (done->status != DAT_DTO_SUCCESS)
		return;
	expect_eq(record->succeeded++, number);
	if (step->op == READ)
		expect_pattern(slot(self, FETCHED, number), step->length, step->seed);
}

static void on_receive(const DAT_DTO_COMPLETION_EVENT_DATA *done)
{
	const uint8_t *bytes = slot(self, INBOX, done->user_cookie.as_64);
	const struct step *send = nth_send(&self->peer->script, record->received);

	expect_eq(done->user_cookie.as_64, receives_ended++);
	if (done->ep_handle == bystander) {
		expect_eq(done->status, DAT_DTO_SUCCESS);
		expect_pattern(bytes, SMALL, BYSTANDER_SEED);
		bystander_received++;
	} else if (done->status == DAT_DTO_SUCCESS) {
		expect(send && !receive_failed);
		expect_eq(done->transfered_length, send->length);
		expect_pattern(bytes, send->length, send->seed);
		record->received++;
	} else {
		receive_failed = true;
	}
}

static void take(DAT_EVENT event)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *done = &event.event_data.dto_completion_event_data;

	if (event.event_number != DAT_DTO_COMPLETION_EVENT &&
	    event.event_data.connect_event_data.ep_handle == bystander) {
		expect(self->script.ending == CUT || self->peer->script.ending == CUT);
	} else if (event.event_number != DAT_DTO_COMPLETION_EVENT) {
		expect_eq(record->event, 0);
		record->event = event.event_number;
	} else if (done->operation == DAT_DTO_RECEIVE) {
		on_receive(done);
	} else {
		on_request(done);
	}
}

static void take_what_has_come(void)
{
	DAT_EVENT event;

	while (dat_evd_dequeue(events, &event) == DAT_SUCCESS)
		take(event);
}

static DAT_EP_HANDLE new_ep(void)
{
	DAT_EP_ATTR attr = ep_attributes(&side);
	DAT_EP_HANDLE ep;

	must(srq ? dat_ep_create_with_srq(side.ia, side.pz, events, events, events, srq, &attr, &ep)
		 : dat_ep_create(side.ia, side.pz, events, events, events, &attr, &ep));
	return ep;
}

/* Its messages wait for the SRQ beside the peer's. */
static void connect_bystander(void)
{
	DAT_EP_HANDLE sender = ep_new(&side);

	bystander = new_ep();
	start_connect(&side, sender);
	must(dat_cr_accept(next_request(&side), bystander, 0, NULL));
	expect_event(events, DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_event(side.conn_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	pattern_fill(side.buffer->bytes, SMALL, BYSTANDER_SEED);
	for (int i = 0; i < BYSTANDER_SENDS; i++)
		post(&side, SEND, .ep = sender, .length = SMALL);
}

static void open_side(void)
{
	side_open(&side);
	events = evd_new(&side, EVD_LENGTH, DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG);
	memory = (struct region){ .bytes = self->memory, .size = memory_size(self) };
	region_register(&side, &memory, side.pz, DAT_MEM_PRIV_ALL_FLAG);
	record->key = memory.rmr_context;
	side_listen(&side);
	record->contact = side.contact;
	if (self->script.shares_srq) {
		srq = srq_new(&side, SLOTS);
		connect_bystander();
	}
	side.ep = new_ep();
}

static bool requests_are_idle(void)
{
	DAT_BOOLEAN idle;

	must(dat_ep_get_status(side.ep, &(DAT_EP_STATE){ 0 }, NULL, &idle));
	return idle;
}

/* So that the script's first access is a mapped one already. */
static void use_peers_key(void)
{
	DAT_RMR_TRIPLET first = { (uintptr_t)self->peer->memory, 8, self->peer->record.key };

	post(&side, READ, .offset = SMALL, .length = 8, .remote = &first,
	     .flags = DAT_COMPLETION_SUPPRESS_FLAG);
	expect_eventually(requests_are_idle());
}

static void connect_to_peer(void)
{
	/* One more than will be used, which must be flushed. */
	for (bool more = !self->script.posts_late; more; post_receive())
		more = nth_send(&self->peer->script, record->receives_posted);
	reach_with_peer(LISTENING, LISTENING);
	side.contact = self->peer->record.contact;
	if (self->active)
		start_connect(&side, side.ep);
	else
		must(dat_cr_accept(next_request(&side), side.ep, 0, NULL));
	expect_event(events, DAT_CONNECTION_EVENT_ESTABLISHED);
	record->in_shared_memory = is_in_shared_memory(side.ep);
	if (settings.mapped)
		use_peers_key();
	reach_with_peer(ESTABLISHED, ESTABLISHED);
}

static void bide_time(void)
{
	const uint64_t end = now() + self->script.delay_to_ending;

	if (!self->script.polls)
		usleep((useconds_t)self->script.delay_to_ending);
	do
		take_what_has_come();
	while (now() < end);
}

static void disconnect_gracefully(void)
{
	DAT_EP_STATE state;

	must(dat_ep_disconnect(side.ep, DAT_CLOSE_GRACEFUL_FLAG));
	must(dat_ep_get_status(side.ep, &state, NULL, NULL));
	record->was_draining = state == DAT_EP_STATE_DISCONNECT_PENDING;
}

static noreturn void leave(void)
{
	record->digest = memory_digest(self);
	record->has_digest = true;
	/* Long enough for a copy that should not come. */
	usleep(10 * MILLISECOND);
	side_close(&side);
	exit(EXIT_SUCCESS);
}

static void begin_ending(void)
{
	switch (self->script.ending) {
	case CUT:
		set_loopback(false);
		if (record->in_shared_memory)
			disconnect_gracefully();
		break;
	case GRACEFUL:
		disconnect_gracefully();
		break;
	case ABRUPT:
		must(dat_ep_disconnect(side.ep, DAT_CLOSE_ABRUPT_FLAG));
		break;
	case EP_FREE:
		must(dat_ep_free(side.ep));
		is_freed = true;
		break;
	case IA_CLOSE:
		side_close(&side);
		leave();
	case EXIT:
		exit(EXIT_SUCCESS);
	case EXEC:
		execlp("sleep", "sleep", "0.05", NULL);
		abort();
	case STOP_AND_KILL:
		stop_self(STOP_TIME, SIGKILL);
		break;
	case KILL:
		raise(SIGKILL);
		break;
	default:
		break;
	}
}

static bool expects_more(void)
{
	return !(record->event || is_freed) || (srq && bystander_received < BYSTANDER_SENDS);
}

static void see_it_through(void)
{
	if (self->script.posts_late) {
		reach_with_peer(ENDING, ENDING);
		usleep(20 * MILLISECOND);
	}
	while (expects_more()) {
		if (receives_ended == record->receives_posted)
			post_receive();
		take(expect_event(events, DAT_DTO_COMPLETION_EVENT,
				  DAT_CONNECTION_EVENT_DISCONNECTED, DAT_CONNECTION_EVENT_BROKEN));
	}
	take_what_has_come();
	expect_eq(requests_ended, self->script.count);
	/* The last buffer may still be the SRQ's. */
	expect_le(record->receives_posted - receives_ended, srq != NULL);
}

void end_play(struct end *end)
{
	self = end;
	record = &end->record;
	open_side();
	connect_to_peer();
	usleep((useconds_t)end->script.delay_to_posts);
	post_requests();
	reach_with_peer(POSTED, end->script.posts_late ? POSTED : ESTABLISHED);
	bide_time();
	record->stage = ENDING;
	begin_ending();
	see_it_through();
	leave();
}
