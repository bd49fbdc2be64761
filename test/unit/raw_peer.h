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
	SEND_SOLICITED = 0x45,
	SEND_SOLICITED_INVALIDATE = 0x46,
	TERMINATE = 0x47,
	IMMEDIATE = 0x48,
	IMMEDIATE_SOLICITED = 0x49,
	ATOMIC_REQUEST = 0x4a,
	ATOMIC_RESPONSE = 0x4b,
};

enum {
	TAGGED_HEADER = 16, /* with MPA's length */
	UNTAGGED_HEADER = 20,
	FILLER = 0x5a,
	SINK = 0x1234, /* the STag that our reads are answered to */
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
void frame_begin_read(struct frame *frame, uint32_t sequence, uint32_t key, uint64_t address,
		      uint32_t length);
/* Each of its operands and masks is full of FILLER. */
void frame_begin_atomic(struct frame *frame, uint32_t sequence, uint32_t code, uint32_t key,
			uint64_t address);
/* Adds the length, the padding and the CRC. */
void frame_seal(struct frame *frame);

/* Whether we ask for CRCs, and expect them. True at first. */
extern bool raw_uses_crc;

int raw_dial(DAT_CONN_QUAL port);
int raw_dial_shared_memory(DAT_CONN_QUAL port);
int raw_listen_shared_memory(DAT_CONN_QUAL port);
/* Returns a listening socket. */
int raw_listen(DAT_CONN_QUAL *port);
void raw_send(int fd, const void *bytes, size_t size);
/* False if the connection ends first. */
bool raw_receive(int fd, void *bytes, size_t size);
bool raw_is_closed(int fd);
void raw_send_frame(int fd, struct frame *frame);
/* Checks the CRC, and leaves it and the padding out of the size. */
bool raw_receive_frame(int fd, struct frame *frame);
/* Receives a frame, which must be a Terminate, and gives its layer, type and code. */
uint16_t raw_receive_terminate(int fd, struct frame *frame);
/* Whether nothing comes for that long. */
bool raw_is_silent(int fd, int milliseconds);

/* The four bytes of an enhanced request or reply, as RFC 6581 has them. */
enum {
	PEER_TO_PEER = 0x8000, /* beside the IRD */
	RTR_WRITE = 0x8000,    /* beside the ORD */
	RTR_READ = 0x4000,
	EXTENDED_IRD = 0x3da7,
};

struct depths {
	uint16_t ird, ord;
};

/* An enhanced request or reply. The kind is "Req" or "Rep". */
void raw_send_start(int fd, const char *kind, struct depths depths);
struct depths raw_receive_start(int fd, const char *kind);
/* Asks a new EP of the rig for a connection with these, and replaces them by those of its reply. */
int raw_request(struct rig *rig, struct depths *depths);
int raw_establish_with(struct rig *rig, struct depths depths);

/* Connects to a new EP of the rig. The first is the other two in turn. */
int raw_establish(struct rig *rig);
int raw_get_accepted(struct rig *rig);
void raw_send_ready(int fd);
/* As a peer that says it is Dapple, and takes no notices. */
int raw_establish_extended(struct rig *rig);

#endif
