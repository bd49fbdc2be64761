/* SPDX-License-Identifier: BSD-2-Clause */
/* Long random sequences of calls, checked against small models. --seed chooses the sequence. */
#include "test/conformance/cases/cases.h"

/* Objects: what can be freed, and what each EVD holds. */

enum {
	OBJECTS = 24,
	LINKS = 4,
	LONGEST_EVD = 12,
};

struct object {
	DAT_HANDLE handle; /* null in an empty slot */
	DAT_HANDLE_TYPE type;
	bool unwaitable;
	uint64_t context;
	struct object *uses[LINKS];
	/* An EVD holds the numbers from head to tail. */
	uintptr_t head, tail;
};

static struct object objects[OBJECTS];

static struct object *any_of_type(DAT_HANDLE_TYPE type)
{
	for (size_t i = 0, start = below(OBJECTS); i < OBJECTS; i++) {
		struct object *object = &objects[(start + i) % OBJECTS];

		if (object->handle && object->type == type)
			return object;
	}
	return NULL;
}

static DAT_HANDLE handle_of(const struct object *object)
{
	return object ? object->handle : DAT_HANDLE_NULL;
}

static void create(struct side *s, struct object *object)
{
	static const DAT_HANDLE_TYPE types[] = { DAT_HANDLE_TYPE_PZ,  DAT_HANDLE_TYPE_EVD,
						 DAT_HANDLE_TYPE_EVD, DAT_HANDLE_TYPE_CNO,
						 DAT_HANDLE_TYPE_LMR, DAT_HANDLE_TYPE_EP };
	struct object *pz = any_of_type(DAT_HANDLE_TYPE_PZ), **uses = object->uses;
	DAT_EP_ATTR attr = ep_attributes(s);

	*object = (struct object){ .type = pz ? types[below(ARRAY_SIZE(types))]
					      : DAT_HANDLE_TYPE_PZ };
	if (object->type == DAT_HANDLE_TYPE_EVD) {
		uses[0] = below(2) ? any_of_type(DAT_HANDLE_TYPE_CNO) : NULL;
		must(dat_evd_create(s->ia, 1 + (DAT_COUNT)below(LONGEST_EVD), handle_of(uses[0]),
				    DAT_EVD_SOFTWARE_FLAG | DAT_EVD_DTO_FLAG, &object->handle));
	} else if (object->type == DAT_HANDLE_TYPE_LMR) {
		uses[0] = pz;
		object->handle =
			region_new(s, 1 + below(5000), handle_of(pz), DAT_MEM_PRIV_ALL_FLAG)->lmr;
	} else if (object->type == DAT_HANDLE_TYPE_EP) {
		uses[0] = pz;
		uses[1] = any_of_type(DAT_HANDLE_TYPE_EVD);
		uses[2] = any_of_type(DAT_HANDLE_TYPE_EVD);
		must(dat_ep_create(s->ia, handle_of(pz), uses[1] ? uses[1]->handle : s->recv_evd,
				   uses[2] ? uses[2]->handle : s->request_evd, s->conn_evd, &attr,
				   &object->handle));
	} else {
		object->handle = object_new(s, object->type);
	}
}

static void try_to_free(struct object *object)
{
	bool in_use = false;

	for (size_t i = 0; i < OBJECTS; i++)
		for (size_t link = 0; link < LINKS; link++)
			in_use |= objects[i].uses[link] == object;
	if (expect_status(object_free(object->handle, object->type),
			  in_use ? DAT_INVALID_STATE : DAT_SUCCESS))
		*object = (struct object){ 0 };
}

static void expect_oldest(struct object *evd, const DAT_EVENT *event)
{
	expect_same(event->evd_handle, evd->handle);
	expect_eq((uintptr_t)event->event_data.software_event_data.pointer, evd->head++);
}

static void wait_at_once(struct object *evd, DAT_COUNT threshold)
{
	DAT_COUNT count = (DAT_COUNT)(evd->tail - evd->head), more = -1;
	DAT_EVENT event;

	if (expect_status(dat_evd_wait(evd->handle, 0, threshold, &event, &more),
			  evd->unwaitable     ? DAT_INVALID_STATE
			  : count < threshold ? DAT_TIMEOUT_EXPIRED
					      : DAT_SUCCESS))
		expect_oldest(evd, &event);
	if (!evd->unwaitable)
		expect_eq(more, evd->tail - evd->head);
}

static void use_evd(struct object *evd)
{
	DAT_COUNT count = (DAT_COUNT)(evd->tail - evd->head);
	DAT_COUNT length = 1 + (DAT_COUNT)below(LONGEST_EVD);
	DAT_EVD_PARAM param;
	DAT_EVENT event;

	must(dat_evd_query(evd->handle, DAT_EVD_FIELD_ALL, &param));
	expect_same(param.cno_handle, handle_of(evd->uses[0]));
	switch (below(10)) {
	case 0:
		if (expect_status(dat_evd_dequeue(evd->handle, &event),
				  count ? DAT_SUCCESS : DAT_QUEUE_EMPTY))
			expect_oldest(evd, &event);
		break;
	case 1:
	case 2:
		wait_at_once(evd, 1 + (DAT_COUNT)below((size_t)param.evd_qlen));
		break;
	case 3:
		expect_status(dat_evd_resize(evd->handle, length), DAT_SUCCESS,
			      length < count ? DAT_INVALID_STATE : DAT_SUCCESS);
		break;
	case 4:
		evd->unwaitable = !below(3);
		must(evd->unwaitable ? dat_evd_set_unwaitable(evd->handle)
				     : dat_evd_clear_unwaitable(evd->handle));
		break;
	case 5:
		evd->uses[0] = any_of_type(DAT_HANDLE_TYPE_CNO);
		must(dat_evd_modify_cno(evd->handle, handle_of(evd->uses[0])));
		break;
	default:
		evd->tail += expect_status(post_number(evd->handle, evd->tail), DAT_SUCCESS,
					   count < param.evd_qlen ? DAT_SUCCESS : DAT_QUEUE_FULL);
	}
}

CASE(model, objects, SIDE, ADVISED,
     "Through random creates, frees and EVD calls, just the unused objects can be freed, and no event is lost.")
{
	for (uint64_t step = 1; step <= 5000; step++) {
		struct object *object = &objects[below(OBJECTS)];
		DAT_CONTEXT context;

		if (!object->handle)
			create(s, object);
		must(dat_get_consumer_context(object->handle, &context));
		expect_eq(context.as_64, object->context);
		object->context = step;
		must(dat_set_consumer_context(object->handle, (DAT_CONTEXT){ .as_64 = step }));
		if (!below(12))
			try_to_free(object);
		else if ((object = any_of_type(DAT_HANDLE_TYPE_EVD)))
			use_evd(object);
	}
}

/*
 * Transfers: both roles draw the same requests, and keep the same picture of both buffers. Each
 * request of a burst has a lane of its own in each, so that their order of landing is free.
 */

enum {
	LANES = 8,
	LANE = 40000,
	MEMORY = LANES * LANE,
};

static uint8_t pictures[2][MEMORY]; /* by s->active */

struct step {
	struct work work;
	DAT_LMR_TRIPLET iov[SEGMENTS];
	DAT_RMR_TRIPLET remote;
	size_t far_offset;
};

static void draw_step(const struct side *s, struct step *step, size_t lane, size_t far_lane,
		      bool poster)
{
	enum op op = (enum op)(SEND + below(3));
	/* Empty reads have cases of their own: a device that fails them can pass this one. */
	size_t length = (op == READ) + below(((size_t)LANE >> below(14)) + (op != READ));
	struct work *work = &step->work;

	*work = (struct work){ .op = op,
			       .length = length,
			       .cookie = lane,
			       .iov = step->iov,
			       .remote = &step->remote };
	work->offset = lane * LANE + below(LANE - length + 1);
	work->segments =
		work->op == READ
			? 1
			: 1 + (DAT_COUNT)below((size_t)ep_attributes(s).max_rdma_write_iov);
	if (!below(3))
		work->flags |= DAT_COMPLETION_SUPPRESS_FLAG;
	if (!below(5))
		work->flags |= DAT_COMPLETION_BARRIER_FENCE_FLAG;
	work->flags &= s->provider_attr.completion_flags_supported;
	step->far_offset = far_lane * LANE + below(LANE - length + 1);
	step->remote = (DAT_RMR_TRIPLET){ s->remote.virtual_address + step->far_offset,
					  (DAT_SEG_LENGTH)length, s->remote.rmr_context };
	for (size_t i = 0, done = 0; i < (size_t)work->segments; i++) {
		size_t part =
			i + 1 == (size_t)work->segments ? length - done : below(length - done + 1);

		step->iov[i] = segment(s->buffer, work->offset + done, part);
		done += part;
	}

	uint8_t *near = pictures[poster] + work->offset,
		*far = pictures[!poster] + step->far_offset;

	memcpy(work->op == READ ? near : far, work->op == READ ? far : near, length);
}

static void post_burst(const struct side *s, const struct step *steps, size_t count)
{
	peer_sync(s);
	for (size_t i = 0; i < count; i++)
		must(post_work(s, s->ep, &steps[i].work));
	post(s, SEND, .no_iov = true, .cookie = LANES);
	for (size_t i = 0; i < count; i++)
		if (!(steps[i].work.flags & DAT_COMPLETION_SUPPRESS_FLAG))
			expect_done(s, steps[i].work.op, i, steps[i].work.length);
	expect_done(s, SEND, LANES, 0);
}

static void receive_burst(const struct side *s, const struct step *steps, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (steps[i].work.op == SEND)
			post(s, RECV, .offset = steps[i].far_offset,
			     .length = LANE - steps[i].far_offset % LANE, .cookie = i);
	post(s, RECV, .length = 1, .cookie = LANES);
	peer_sync(s);
	for (size_t i = 0; i < count; i++)
		if (steps[i].work.op == SEND)
			expect_done(s, RECV, i, steps[i].work.length);
	expect_done(s, RECV, LANES, 0);
}

CASE(model, transfers, CONNECTED, RELIED_ON,
     "Through random requests, flags and reconnections, both buffers hold what a model says.",
     .cites = "any-program")
{
	side_grow_buffer(s, MEMORY);
	pair_expose(s, s->buffer);
	for (uint64_t burst = 0; burst < 100; burst++) {
		size_t count = 1 + below(MIN((size_t)LANES, (size_t)s->depth - 1)),
		       shift = below(LANES);
		bool poster = below(2);
		struct step steps[LANES];

		if (burst % 10 == 0) {
			pattern_fill(pictures[false], MEMORY, 2 * burst);
			pattern_fill(pictures[true], MEMORY, 2 * burst + 1);
			memcpy(s->buffer->bytes, pictures[s->active], MEMORY);
		}
		for (size_t i = 0; i < count; i++)
			draw_step(s, &steps[i], i, (i + shift) % LANES, poster);
		(poster == s->active ? post_burst : receive_burst)(s, steps, count);
		peer_sync(s);
		expect_bytes(s->buffer->bytes, pictures[s->active], MEMORY);
		if (!below(20)) {
			pair_disconnect(s,
					below(2) ? DAT_CLOSE_GRACEFUL_FLAG : DAT_CLOSE_ABRUPT_FLAG);
			must(dat_ep_reset(s->ep));
			pair_connect(s);
		}
	}
	expect_empty(s->request_evd);
	expect_empty(s->recv_evd);
}
