/* SPDX-License-Identifier: BSD-2-Clause */
/* An iWARP peer that sends whatever it is told to. It shares no framing with the provider. */
#ifndef TEST_UNIT_RAW_PEER_H
#define TEST_UNIT_RAW_PEER_H

#include "test/unit/rig.h"

/* The control bytes of DDP and RDMAP, from RFC 5041 and RFC 5040. */
enum {
	TAGGED = 0x81,
	UNTAGGED = 0x01,
	LAST = 0x40,

	RDMA_WRITE = 0x40,
	READ_REQUEST = 0x41,
	READ_RESPONSE = 0x42,
	SEND = 0x43,
	SEND_INVALIDATE = 0x44,
	TERMINATE = 0x47,
	ATOMIC_REQUEST = 0x4a,
	ATOMIC_RESPONSE = 0x4b,
};

enum {
	TAGGED_HEADER = 16, /* with MPA's length */
	UNTAGGED_HEADER = 20,
	FILLER = 0x5a,
};

struct frame {
	size_t size;
	uint8_t bytes[UINT16_MAX + 16];
};

void frame_put(struct frame *frame, size_t size, uint64_t value);
uint64_t frame_get(const struct frame *frame, size_t offset, size_t size);
void frame_fill(struct frame *frame, size_t size);
void frame_begin_tagged(struct frame *frame, uint8_t ddp, uint8_t rdmap, uint32_t key,
			uint64_t address);
void frame_begin_untagged(struct frame *frame, uint8_t ddp, uint8_t rdmap, uint32_t queue,
			  uint32_t sequence, uint32_t offset);
/* Adds the length, the padding and the CRC. */
void frame_seal(struct frame *frame);

int raw_dial(DAT_CONN_QUAL port);
int raw_dial_shared_memory(DAT_CONN_QUAL port);
/* Returns a listening socket. */
int raw_listen(DAT_CONN_QUAL *port);
void raw_send(int fd, const void *bytes, size_t size);
/* False if the connection ends first. */
bool raw_receive(int fd, void *bytes, size_t size);
bool raw_is_closed(int fd);
void raw_send_frame(int fd, struct frame *frame);
/* Checks the CRC, and leaves it and the padding out of the size. */
bool raw_receive_frame(int fd, struct frame *frame);

/* Connects to a new EP of the rig, with CRCs. The first is the other two in turn. */
int raw_establish(struct rig *rig);
int raw_get_accepted(struct rig *rig);
void raw_send_ready(int fd);
/* As a peer that says it is Dapple. */
int raw_establish_extended(struct rig *rig);

#endif
