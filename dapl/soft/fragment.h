/* SPDX-License-Identifier: BSD-2-Clause */
/* What a link carries. */
#ifndef DAPL_SOFT_FRAGMENT_H
#define DAPL_SOFT_FRAGMENT_H

#include <stdbool.h>
#include <stdint.h>

enum verb {
	VERB_SEND,
	VERB_WRITE,
	VERB_IMMEDIATE, /* follows its write, and uses up a receive */
	VERB_READ,
	VERB_FETCH_ADD,
	VERB_COMPARE_SWAP,
	VERB_READ_RESPONSE,
	VERB_ATOMIC_RESPONSE,
	VERB_NOTICE, /* see flow.h; its kind is the key, and its value the address */
	VERBS,
};

/* A message, or a part of one, without its payload. */
struct fragment {
	enum verb verb;
	bool last;
	bool solicited; /* in a write: its initiator waits to hear that it is in place */
	bool invalidates;
	uint32_t length; /* of the payload */
	uint32_t key;
	uint32_t msn;	  /* for a link that numbers its messages */
	uint64_t address; /* in a send, the offset in the message */
	union {
		struct {
			uint32_t length, sink_key;
			uint64_t sink_address;
		} read;
		struct {
			uint32_t data, written;
		} immediate;
		/* The masks are RFC 7306's. A response has the original value as its operand. */
		struct {
			uint32_t id;
			uint64_t operand, operand_mask, compare, compare_mask;
		} atomic;
	};
};

/* What responses to our reads are addressed to. It is in no table: nothing else can use it. */
#define SINK_KEY 1U

static inline bool is_request(const struct fragment *fragment)
{
	return fragment->verb < VERB_READ_RESPONSE;
}

/* A request that names memory by a key. */
static inline bool is_rdma(const struct fragment *fragment)
{
	return is_request(fragment) && fragment->verb != VERB_SEND &&
	       fragment->verb != VERB_IMMEDIATE;
}

#endif
