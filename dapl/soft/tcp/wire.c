// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/tcp/wire.h"

#include <endian.h>

#include "dapl/soft/tcp/crc32c.h"

struct opcode_rule {
	enum verb verb;
	enum ddp_queue queue;
	uint8_t body_size; /* 0 if it has a payload instead */
	bool solicited, invalidates;
};

static const struct opcode_rule rules[OPCODES] = {
	[OPCODE_WRITE] = { VERB_WRITE, QUEUE_NONE, 0, false, false },
	[OPCODE_READ] = { VERB_READ, QUEUE_FETCH, sizeof(struct read_body), false, false },
	[OPCODE_READ_RESPONSE] = { VERB_READ_RESPONSE, QUEUE_NONE, 0, false, false },
	[OPCODE_SEND] = { VERB_SEND, QUEUE_SEND, 0, false, false },
	[OPCODE_SEND_INVALIDATE] = { VERB_SEND, QUEUE_SEND, 0, false, true },
	[OPCODE_SEND_SOLICITED] = { VERB_SEND, QUEUE_SEND, 0, true, false },
	[OPCODE_SEND_SOLICITED_INVALIDATE] = { VERB_SEND, QUEUE_SEND, 0, true, true },
	[OPCODE_TERMINATE] = { VERBS, QUEUE_TERMINATE, 0, false, false },
	[OPCODE_IMMEDIATE] = { VERB_IMMEDIATE, QUEUE_SEND, sizeof(struct immediate_body), false,
			       false },
	[OPCODE_IMMEDIATE_SOLICITED] = { VERB_IMMEDIATE, QUEUE_SEND, sizeof(struct immediate_body),
					 true, false },
	[OPCODE_ATOMIC] = { VERB_FETCH_ADD, QUEUE_FETCH, sizeof(struct atomic_body), false, false },
	[OPCODE_ATOMIC_RESPONSE] = { VERB_ATOMIC_RESPONSE, QUEUE_ATOMIC_RESPONSE,
				     sizeof(struct atomic_response_body), false, false },
};

enum terminate_kind {
	RDMAP_LOCAL = 0x00,
	RDMAP_PROTECTION = 0x01,
	RDMAP_OPERATION = 0x02,
	DDP_TAGGED_BUFFER = 0x11,
	DDP_UNTAGGED_BUFFER = 0x12,
	MPA_ERROR = 0x20,
};

enum terminate_contents {
	HAS_LENGTH = 0x80,
	HAS_DDP_HEADER = 0x40,
	HAS_READ_BODY = 0x20,
};

/* The codes of RFC 5040 section 4.8, RFC 5041 section 7.2, and section 8 of RFC 5044 and 6581. */
static const struct terminate_body terminates[FAULT_REMOTE_ACCESS] = {
	[FAULT_WRITE_KEY] = { .kind = DDP_TAGGED_BUFFER, .code = 0x00 },
	[FAULT_WRITE_ZONE] = { .kind = DDP_TAGGED_BUFFER, .code = 0x02 },
	[FAULT_WRITE_RIGHTS] = { .kind = RDMAP_PROTECTION, .code = 0x02 },
	[FAULT_WRITE_BOUNDS] = { .kind = DDP_TAGGED_BUFFER, .code = 0x01 },
	[FAULT_FETCH_KEY] = { .kind = RDMAP_PROTECTION, .code = 0x00 },
	[FAULT_FETCH_ZONE] = { .kind = RDMAP_PROTECTION, .code = 0x03 },
	[FAULT_FETCH_RIGHTS] = { .kind = RDMAP_PROTECTION, .code = 0x02 },
	[FAULT_FETCH_BOUNDS] = { .kind = RDMAP_PROTECTION, .code = 0x01 },
	[FAULT_TOO_LONG] = { .kind = DDP_UNTAGGED_BUFFER, .code = 0x05 },
	[FAULT_NO_RECEIVE] = { .kind = DDP_UNTAGGED_BUFFER, .code = 0x02 },
	[FAULT_INVALIDATE] = { .kind = RDMAP_PROTECTION, .code = 0x09 },
	[FAULT_MISALIGNED] = { .kind = RDMAP_OPERATION, .code = 0x07 },
	[FAULT_TOO_MANY_FETCHES] = { .kind = DDP_UNTAGGED_BUFFER, .code = 0x02 },
	[FAULT_OFFSET] = { .kind = DDP_UNTAGGED_BUFFER, .code = 0x04 },
	[FAULT_RESPONSE] = { .kind = RDMAP_OPERATION, .code = 0x07 },
	[FAULT_SEQUENCE] = { .kind = DDP_UNTAGGED_BUFFER, .code = 0x03 },
	[FAULT_QUEUE] = { .kind = DDP_UNTAGGED_BUFFER, .code = 0x01 },
	[FAULT_OPCODE] = { .kind = RDMAP_OPERATION, .code = 0x06 },
	[FAULT_MALFORMED] = { .kind = RDMAP_OPERATION, .code = 0xff },
	[FAULT_TAGGED_VERSION] = { .kind = DDP_TAGGED_BUFFER, .code = 0x04 },
	[FAULT_UNTAGGED_VERSION] = { .kind = DDP_UNTAGGED_BUFFER, .code = 0x06 },
	[FAULT_RDMAP_VERSION] = { .kind = RDMAP_OPERATION, .code = 0x05 },
	[FAULT_CRC] = { .kind = MPA_ERROR, .code = 0x02 },
	[FAULT_IMMEDIATE] = { .kind = RDMAP_OPERATION, .code = 0x07 },
	[FAULT_NO_RTR] = { .kind = MPA_ERROR, .code = 0x07 },
	[FAULT_HANDSHAKE] = { .kind = MPA_ERROR, .code = 0x05 },
	[FAULT_LOCAL_BUFFER] = { .kind = RDMAP_LOCAL },
	[FAULT_NO_MEMORY] = { .kind = RDMAP_LOCAL },
};

static enum opcode opcode_of(const struct fragment *fragment)
{
	static const enum opcode plain[VERBS] = {
		[VERB_WRITE] = OPCODE_WRITE,
		[VERB_NOTICE] = OPCODE_WRITE,
		[VERB_READ] = OPCODE_READ,
		[VERB_FETCH_ADD] = OPCODE_ATOMIC,
		[VERB_COMPARE_SWAP] = OPCODE_ATOMIC,
		[VERB_READ_RESPONSE] = OPCODE_READ_RESPONSE,
		[VERB_ATOMIC_RESPONSE] = OPCODE_ATOMIC_RESPONSE,
	};

	if (fragment->verb == VERB_IMMEDIATE)
		return fragment->solicited ? OPCODE_IMMEDIATE_SOLICITED : OPCODE_IMMEDIATE;
	if (fragment->verb != VERB_SEND)
		return plain[fragment->verb];
	if (fragment->solicited)
		return fragment->invalidates ? OPCODE_SEND_SOLICITED_INVALIDATE
					     : OPCODE_SEND_SOLICITED;
	return fragment->invalidates ? OPCODE_SEND_INVALIDATE : OPCODE_SEND;
}

static size_t header_size_of(const struct opcode_rule *rule)
{
	return rule->queue == QUEUE_NONE ? sizeof(struct tagged_header)
					 : sizeof(struct untagged_header) + rule->body_size;
}

static struct frame_start start_of(enum opcode opcode, size_t size, bool last)
{
	return (struct frame_start){
		.length = htobe16((uint16_t)(size - LENGTH_SIZE)),
		.ddp = (uint8_t)((rules[opcode].queue == QUEUE_NONE ? DDP_TAGGED : 0) |
				 (last ? DDP_LAST : 0) | DDP_VERSION),
		.rdmap = (uint8_t)(RDMAP_VERSION | opcode),
	};
}

static void body_encode(void *out, const struct fragment *fragment)
{
	if (fragment->verb == VERB_READ)
		*(struct read_body *)out = (struct read_body){
			.sink_stag = htobe32(fragment->read.sink_key),
			.sink_address = htobe64(fragment->read.sink_address),
			.length = htobe32(fragment->read.length),
			.stag = htobe32(fragment->key),
			.address = htobe64(fragment->address),
		};
	else if (fragment->verb == VERB_IMMEDIATE)
		*(struct immediate_body *)out = (struct immediate_body){
			.data = htobe32(fragment->immediate.data),
			.written = htobe32(fragment->immediate.written),
		};
	else if (fragment->verb == VERB_ATOMIC_RESPONSE)
		*(struct atomic_response_body *)out = (struct atomic_response_body){
			.id = htobe32(fragment->atomic.id),
			.original = htobe64(fragment->atomic.operand),
		};
	else
		*(struct atomic_body *)out = (struct atomic_body){
			.code = htobe32(fragment->verb == VERB_FETCH_ADD ? ATOMIC_FETCH_ADD
									 : ATOMIC_COMPARE_SWAP),
			.id = htobe32(fragment->atomic.id),
			.stag = htobe32(fragment->key),
			.address = htobe64(fragment->address),
			.operand = htobe64(fragment->atomic.operand),
			.operand_mask = htobe64(fragment->atomic.operand_mask),
			.compare = htobe64(fragment->atomic.compare),
			.compare_mask = htobe64(fragment->atomic.compare_mask),
		};
}

static enum fault body_decode(const void *body, struct fragment *fragment)
{
	const struct read_body *read = body;
	const struct immediate_body *immediate = body;
	const struct atomic_response_body *response = body;
	const struct atomic_body *atomic = body;

	if (fragment->verb == VERB_READ) {
		fragment->read.sink_key = be32toh(read->sink_stag);
		fragment->read.sink_address = be64toh(read->sink_address);
		fragment->read.length = be32toh(read->length);
		fragment->key = be32toh(read->stag);
		fragment->address = be64toh(read->address);
	} else if (fragment->verb == VERB_IMMEDIATE) {
		fragment->immediate.data = be32toh(immediate->data);
		fragment->immediate.written = be32toh(immediate->written);
	} else if (fragment->verb == VERB_ATOMIC_RESPONSE) {
		fragment->atomic.id = be32toh(response->id);
		fragment->atomic.operand = be64toh(response->original);
	} else {
		const enum atomic_code code = be32toh(atomic->code) & ATOMIC_CODE_MASK;

		if (code != ATOMIC_FETCH_ADD && code != ATOMIC_COMPARE_SWAP)
			return FAULT_OPCODE;
		fragment->verb = code == ATOMIC_FETCH_ADD ? VERB_FETCH_ADD : VERB_COMPARE_SWAP;
		fragment->atomic.id = be32toh(atomic->id);
		fragment->key = be32toh(atomic->stag);
		fragment->address = be64toh(atomic->address);
		fragment->atomic.operand = be64toh(atomic->operand);
		fragment->atomic.operand_mask = be64toh(atomic->operand_mask);
		fragment->atomic.compare = be64toh(atomic->compare);
		fragment->atomic.compare_mask = be64toh(atomic->compare_mask);
	}
	return FAULT_NONE;
}

size_t header_encode(uint8_t out[HEADER_MAX], const struct fragment *fragment, struct msns *msns)
{
	const enum opcode opcode = opcode_of(fragment);
	const struct opcode_rule *rule = &rules[opcode];
	const size_t size = header_size_of(rule);
	const struct frame_start start = start_of(opcode, size + fragment->length, fragment->last);

	if (rule->queue == QUEUE_NONE) {
		const uint32_t stag =
			fragment->key + (fragment->verb == VERB_NOTICE ? NOTICE_STAG : 0);

		*(struct tagged_header *)out =
			(struct tagged_header){ start, htobe32(stag), htobe64(fragment->address) };
		return size;
	}
	*(struct untagged_header *)out = (struct untagged_header){
		.start = start,
		.invalidate_stag = htobe32(fragment->invalidates ? fragment->key : 0),
		.queue = htobe32(rule->queue),
		.msn = htobe32(msns->finished[rule->queue] + 1),
		.offset = htobe32(rule->body_size ? 0 : (uint32_t)fragment->address),
	};
	msns->finished[rule->queue] += fragment->last;
	if (rule->body_size)
		body_encode(out + sizeof(struct untagged_header), fragment);
	return size;
}

static enum fault terminate_decode(const uint8_t *frame, size_t size)
{
	if (size < sizeof(struct untagged_header) + sizeof(struct terminate_body))
		return FAULT_REMOTE_OTHER;

	const struct terminate_body *body = (const void *)(frame + sizeof(struct untagged_header));

	if (body->kind == RDMAP_PROTECTION || body->kind == DDP_TAGGED_BUFFER)
		return FAULT_REMOTE_ACCESS;
	return body->kind == DDP_UNTAGGED_BUFFER ? FAULT_REMOTE_RECEIVE : FAULT_REMOTE_OTHER;
}

static enum fault untagged_decode(const struct untagged_header *header,
				  const struct opcode_rule *rule, struct msns *msns,
				  struct fragment *fragment)
{
	fragment->key = be32toh(header->invalidate_stag);
	fragment->msn = be32toh(header->msn);
	fragment->address = be32toh(header->offset);
	if (be32toh(header->queue) != rule->queue)
		return FAULT_QUEUE;
	if (fragment->msn != msns->finished[rule->queue] + 1)
		return FAULT_SEQUENCE;
	msns->finished[rule->queue] += fragment->last;
	if (!rule->body_size)
		return FAULT_NONE;
	if (fragment->length || !fragment->last)
		return FAULT_MALFORMED;
	return fragment->address ? FAULT_OFFSET : body_decode(header + 1, fragment);
}

enum fault header_decode(const uint8_t *frame, size_t available, struct msns *msns,
			 struct fragment *fragment, size_t *header_size)
{
	const struct frame_start *start = (const void *)frame;
	const size_t size = LENGTH_SIZE + be16toh(start->length);
	const enum opcode opcode = start->rdmap & RDMAP_OPCODE_MASK;
	const bool tagged = start->ddp & DDP_TAGGED;

	if (size < sizeof(struct tagged_header))
		return FAULT_MALFORMED;
	if ((start->ddp & DDP_VERSION_MASK) != DDP_VERSION)
		return tagged ? FAULT_TAGGED_VERSION : FAULT_UNTAGGED_VERSION;
	if ((start->rdmap & RDMAP_VERSION_MASK) != RDMAP_VERSION)
		return FAULT_RDMAP_VERSION;
	if (opcode >= OPCODES || tagged != (rules[opcode].queue == QUEUE_NONE))
		return FAULT_OPCODE;
	if (opcode == OPCODE_TERMINATE)
		return terminate_decode(frame, MIN(size, available));

	const struct opcode_rule *rule = &rules[opcode];

	*header_size = header_size_of(rule);
	if (MIN(size, available) < *header_size)
		return FAULT_MALFORMED;
	*fragment = (struct fragment){
		.verb = rule->verb,
		.last = start->ddp & DDP_LAST,
		.solicited = rule->solicited,
		.invalidates = rule->invalidates,
		.length = (uint32_t)(size - *header_size),
	};
	if (!tagged)
		return untagged_decode((const void *)frame, rule, msns, fragment);

	const struct tagged_header *header = (const void *)frame;

	fragment->key = be32toh(header->stag);
	fragment->address = be64toh(header->address);
	return FAULT_NONE;
}

size_t header_recreate(uint8_t out[HEADER_MAX], const struct fragment *fragment)
{
	struct msns msns;

	for (enum ddp_queue queue = 0; queue < QUEUES; queue++)
		msns.finished[queue] = fragment->msn - 1;
	return header_encode(out, fragment, &msns);
}

/* The DDP header, and a read's own, each only if the frame has all of it. */
static size_t quote(uint8_t *out, const uint8_t *frame, size_t available, uint8_t *contents)
{
	const struct frame_start *start = (const void *)frame;
	const bool tagged = start->ddp & DDP_TAGGED;
	size_t size = tagged ? sizeof(struct tagged_header) : sizeof(struct untagged_header);

	available = MIN(available, LENGTH_SIZE + be16toh(start->length));
	if (available < size)
		return 0;
	*contents = HAS_LENGTH | HAS_DDP_HEADER;
	if (!tagged && (start->rdmap & RDMAP_OPCODE_MASK) == OPCODE_READ &&
	    available >= size + sizeof(struct read_body)) {
		*contents |= HAS_READ_BODY;
		size += sizeof(struct read_body);
	}
	memcpy(out, frame, size);
	return size;
}

size_t terminate_encode(uint8_t out[TERMINATE_MAX], enum fault fault, const uint8_t *culprit,
			size_t culprit_size)
{
	struct terminate_body *body = (void *)(out + sizeof(struct untagged_header));
	size_t size = sizeof(struct untagged_header) + sizeof(*body);

	if (!fault || fault >= ARRAY_SIZE(terminates))
		return 0;
	*body = terminates[fault];
	if (culprit_size && body->kind != RDMAP_LOCAL)
		size += quote(out + size, culprit, culprit_size, &body->contents);
	*(struct untagged_header *)out = (struct untagged_header){
		.start = start_of(OPCODE_TERMINATE, size, true),
		.queue = htobe32(QUEUE_TERMINATE),
		.msn = htobe32(1),
	};
	return size;
}

/* The CRC alone goes least significant byte first, as iSCSI's does. */
size_t trailer_encode(uint8_t out[TRAILER_MAX], size_t size, bool with_crc, uint32_t crc)
{
	const size_t padding = padding_after(size);

	memset(out, 0, TRAILER_MAX);
	if (with_crc) {
		const uint32_t value = htole32(crc32c(crc, out, padding));

		memcpy(out + padding, &value, CRC_SIZE);
	}
	return padding + CRC_SIZE;
}

bool trailer_matches(const uint8_t *trailer, size_t size, uint32_t crc)
{
	const size_t padding = padding_after(size);
	const uint32_t value = htole32(crc32c(crc, trailer, padding));

	return !memcmp(trailer + padding, &value, CRC_SIZE);
}
