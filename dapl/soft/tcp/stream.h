/* SPDX-License-Identifier: BSD-2-Clause */
/* One TCP connection that speaks iWARP. */
#ifndef DAPL_SOFT_TCP_STREAM_H
#define DAPL_SOFT_TCP_STREAM_H

#include "dapl/os/socket.h"
#include "dapl/soft/soft.h"
#include "dapl/soft/tcp/cork.h"
#include "dapl/soft/tcp/wire.h"

/* Holds any request or reply of MPA, and any frame that has no payload. */
#define CARRY_SIZE (sizeof(struct mpa_start) + MPA_PRIVATE_DATA_MAX)
#define INPUT_SIZE ((size_t)32 << 10)
#define BULK_INPUT_SIZE ((size_t)64 << 10)

/* What is left of a frame that the socket took only a part of. */
struct spill {
	uint8_t *bytes;
	size_t size, done;
};

/* A frame whose payload is being placed as it comes. */
struct open_frame {
	struct fragment fragment;
	uint32_t placed;
	uint32_t crc;
	size_t size; /* up to its padding; 0 between frames */
};

/* What an MPA request or reply says, private data aside. */
struct mpa_options {
	uint8_t revision, flags;
	uint16_t ird, ord; /* as in struct mpa_depths */
};

struct stream {
	struct link link;
	struct timer rtr_timer, watchdog; /* the engine's */
	struct timer linger_timer;	  /* the IA's */
	bool with_crc;
	bool resets_at_death;  /* SO_LINGER is 0 */
	bool outlasts_retries; /* TCP_USER_TIMEOUT is at its largest */
	int error;	       /* the first that the socket gave */

	/* Output. */
	bool awaiting_rtr; /* the initiator must speak first */
	bool blocked;	   /* the socket is full */
	bool finishing, said_goodbye, output_ended;
	uint32_t payload_max;
	struct burst burst;
	bool more_follows; /* what is being sent now */
	bool has_deferred; /* requests of the burst that are still in the queue */
	struct msns sent;
	struct spill spill;

	/* Input. */
	bool hung_up, input_ended;
	bool expects_bulk;
	struct msns received;
	struct open_frame open;
	size_t carried; /* bytes that wait for more before they can be parsed */
	uint8_t carry[CARRY_SIZE];
	size_t quoted; /* after a bad header, that is in the carry */

	/* Before and after the connection. */
	struct pending pending;
	struct mpa_options request;
	unsigned closes; /* by the listener, of the requests before this one */
	struct list lingering;
};

extern const struct link_ops stream_ops;

static inline struct stream *stream_of(struct link *link)
{
	return container_of(link, struct stream, link);
}

static inline struct stream *stream_watched(struct watch *watch)
{
	return container_of(watch, struct stream, link.socket.watch);
}

static inline int stream_fd(const struct stream *stream)
{
	return stream->link.socket.watch.fd;
}

static inline struct ia *stream_ia(const struct stream *stream)
{
	return &stream->link.sia->ia;
}

/* stream.c. A new stream takes over the socket, also if it fails. */
struct stream *stream_new(struct soft_ia *sia, int fd);
void stream_free(struct stream *stream);
/* The handshake is over. Returns 0 or an errno. */
int stream_start(struct stream *stream);
/* Has the poller look for what the stream now waits for. */
void stream_update(struct stream *stream);
void stream_reset_at_death(struct stream *stream, bool resets);
void stream_note_error(struct stream *stream, int error);
/* Ends the connection as if the socket had given this error. */
void stream_abandon(struct stream *stream, int error);

/* silence.c */
void silence_guard_handshake(const struct stream *stream);
void silence_guard_traffic(const struct stream *stream);
/* Once something has been sent. It stops by itself. */
void silence_start_watchdog(struct stream *stream) COLD;
/* At the close: from here on the kernel decides when the peer is gone. */
void silence_end_watchdog(struct stream *stream);
void silence_prepare_orphan(const struct stream *stream);

/* handshake.c */
void stream_accept(struct link *link, struct ep *ep, struct private_data data);
void stream_reject(struct link *link, struct private_data data);

/* send.c */
struct batch *batch_new(void);
void stream_transmit(struct link *link);
bool stream_transmit_or_cork(struct link *link, uint32_t length, unsigned polls, int64_t gap);
bool stream_uncork(struct link *link, enum uncork_reason reason, unsigned polls);
/* An adapter wants each frame within one TCP segment, whose size may change. */
void stream_fit_frames(struct stream *stream);
/* These send a frame of the stream's own, after the one under way. The first has no payload. */
void stream_send_own(struct stream *stream, struct fragment fragment);
void stream_send_terminate(struct stream *stream);
/* True once there is nothing left of the spill. */
bool stream_flush(struct stream *stream);

/* receive.c: true if anything came. */
bool stream_read(struct stream *stream);

static inline bool stream_wants_input(const struct stream *stream)
{
	/* What a peer that has closed has left is in our kernel, and takes no more room here. */
	return !stream->input_ended && !stream->link.fault &&
	       (!inbound_is_full(&stream->link) || stream->hung_up);
}

/* linger.c */
void stream_say_goodbye(struct link *link);
void stream_close(struct link *link);
bool stream_may_go(struct link *link, int64_t deadline);

#endif
