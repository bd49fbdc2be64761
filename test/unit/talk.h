/* SPDX-License-Identifier: BSD-2-Clause */
/* A conversation, frame by frame, between a raw peer and the latest EP of one rig. */
#ifndef TEST_UNIT_TALK_H
#define TEST_UNIT_TALK_H

#include "test/unit/raw_peer.h"

enum peer_kind {
	ADAPTER,
	FIRST_RELEASE, /* has the extensions, and takes no notices */
	DAPPLE,
};

enum notice {
	WINDOW,
	REPORT,
	ACTED,
	DRAINING,
	ASK,
	END,
	GOODBYE,
	HELLO,
};

enum {
	CHARGE = 96,
	LATEST = 2,
	VERSIONED_ORD = 0x3d00,
	WIDE_WINDOW = 1,
	SMALL_WINDOW = 64 << 10,
	LARGE_WINDOW = 1 << 20,
	REMOTE_KEY = 5,	  /* of what post() asks for */
	POSTED_DATA = 77, /* its immediate data, or its atomic's operand */
	READ_LENGTH_AT = UNTAGGED_HEADER + 12,
};

#define NOTICE_STAG 0xda9e0000U

extern struct rig rig;
extern struct frame said, heard; /* the latest */
extern int peer;		 /* our socket */

/* Connects to a new EP, and gives the depths of its reply. Opens the rig if need be. */
struct depths meet(enum peer_kind kind);
/* Has a new EP connect to this port, and takes its connection from the listener. */
void get_called(int listener, DAT_CONN_QUAL port);
/* The provider's socket, for what the wire does not show. */
int far_end(void);
/* Shrinks the sockets' buffers, so that RIG_MEMORY does not fit into them. */
void choke(void);
/* Returns once the provider has read all that we have said, and dealt with it. */
void settle(void);
/* Whether the provider's socket is set to send a reset, and not a FIN, when it closes. */
bool death_would_reset(void);
void reset_connection(void);

/* What begin_*() has begun. The others send a whole frame. */
void say(void);
/* The next message of the queue of sends, or a part of it. */
void begin_message(uint8_t ddp, uint8_t opcode, uint32_t offset);
void begin_atomic(uint32_t code, uint64_t address);
void say_send(uint32_t length);
void say_write(uint64_t address, uint32_t length);
void say_immediate(uint32_t written);
void say_read(uint32_t key, uint64_t address, uint32_t length);
void say_response(uint8_t ddp, uint64_t offset, uint32_t length);
void say_atomic_response(uint32_t id, uint64_t original);
void say_terminate(uint16_t code);
void tell(enum notice kind, uint64_t value);

void hear_frame(uint8_t opcode);
/* Gives the length of a message that must come whole. */
uint32_t hear_message(uint8_t opcode);
/* Passes over sends, and gives the value. */
uint64_t hear(enum notice kind);
/* The provider has dealt with all that we have said, and has sent no more. */
bool is_quiet(void);

/* Another LMR of the rig's memory, which the test can free. */
DAT_LMR_HANDLE register_again(DAT_LMR_CONTEXT *key);
/* Posts a request that gives a frame with this opcode. Its buffer begins the rig's memory. */
void post(uint8_t opcode, uint32_t length, DAT_COMPLETION_FLAGS flags);
DAT_DTO_COMPLETION_STATUS next_status(void);
/* The provider has dealt with all that we have said, and has no event for it. */
bool has_no_event(void);
void expect_end(DAT_EVENT_NUMBER number);
/* Hears a Terminate with this code. The connection must then be broken. */
void expect_terminate(uint16_t code);

#endif
