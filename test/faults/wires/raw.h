/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A peer that writes the messages of scm and ucm byte by byte, with none of the provider's code.
 * The cases named scm and ucm run on that wire, and those named wire on both.
 */
#ifndef TEST_FAULTS_WIRES_RAW_H
#define TEST_FAULTS_WIRES_RAW_H

#include "test/faults/verbs/imitate.h"

enum {
	HEADER = 148,
	DATA_MAX = 68,
	IPV4_GID = 1, /* on Soft-RoCE */
	ABSENT_QP = 0xabcde,
};

enum wire_op {
	REQ = 1,
	REP,
	REJ_USER,
	REJ_CM,
	RTU,
	DREQ,
	DREP
};

struct field {
	unsigned at, size;
};

#define VERSION_FIELD ((struct field){ 0, 2 })
#define OP ((struct field){ 2, 2 })
#define SOURCE_PORT ((struct field){ 4, 2 })
#define DESTINATION_PORT ((struct field){ 6, 2 })
#define SOURCE_MANAGER ((struct field){ 8, 4 })
#define DESTINATION_MANAGER ((struct field){ 12, 4 })
#define DATA_SIZE ((struct field){ 16, 2 })
#define SOURCE_ID ((struct field){ 20, 4 })
#define DESTINATION_ID ((struct field){ 24, 4 })
#define READS ((struct field){ 28, 1 })
#define RESENDS ((struct field){ 31, 1 })
#define MTU ((struct field){ 32, 1 })
#define LID ((struct field){ 38, 2 })
#define QPN ((struct field){ 40, 4 })
#define QP_TYPE ((struct field){ 63, 1 })
#define GID_AT 44

struct message {
	size_t length;
	uint8_t bytes[1024];
};

void set_field(struct message *message, struct field field, uint32_t value);
uint32_t get_field(const struct message *message, struct field field);

/* The device of the side's IA, opened anew. */
struct ibv_context *raw_device(const struct side *s);
/* A good one of version 9, with that much patterned data, from an RC QP that does not exist. */
struct message message_new(const struct side *s, enum wire_op op, size_t data_size);

/* A change that spoils a good message. */
struct damage {
	struct row row;
	struct field field;
	uint32_t value;
	size_t length; /* of the whole, or 0 to keep it */
};

void damage_apply(const struct damage *damage, struct message *message);

/* Checks a request's data, as message_new() makes it. */
void expect_request_data(DAT_CR_HANDLE cr, size_t size);
/* After trouble with a stranger: s->ep, connected to the far side, works, as does a new one. */
void expect_unharmed(struct side *s, struct side *far);

#endif
