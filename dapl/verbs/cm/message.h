/* SPDX-License-Identifier: BSD-2-Clause */
/* The message of DAPL's scm and ucm wires. Nothing here needs a device. */
#ifndef DAPL_VERBS_CM_MESSAGE_H
#define DAPL_VERBS_CM_MESSAGE_H

#include "dapl/os/address.h"

enum {
	CM_VERSION = 9,
	CM_HEADER_SIZE = 148,
	/* On scm before version 8, and in DAPL's second try at a connect. */
	CM_LONG_HEADER_SIZE = 150,
	CM_DATA_MAX = 68,
	CM_OLD_DATA_MAX = 118, /* before version 8 */
	CM_MESSAGE_MAX = CM_LONG_HEADER_SIZE + CM_OLD_DATA_MAX,
	CM_GID_SIZE = 16,
	CM_QPN_MAX = 0xffffff,
};

enum cm_op {
	CM_REQ = 1,
	CM_REP,
	CM_REJ_USER,
	CM_REJ_CM,
	CM_RTU,
	CM_DREQ,
	CM_DREP,
	/* Dapple's own, on ucm: the request has arrived, and the consumer has yet to answer. */
	CM_WAIT = 0x80,
};

enum cm_qp_type {
	CM_QP_RC = 2,
	CM_QP_UD = 4
};

/* As it is on the wire. It is also the address of a ucm IA, with a family. */
struct wire_address {
	uint16_t family; /* in host order */
	uint16_t lid;
	uint32_t qpn;
	uint8_t gid[CM_GID_SIZE];
	uint16_t port;
	uint8_t service_level, qp_type;
};

/* On ucm, one end of a connection. */
struct cm_end {
	uint32_t port, manager_qpn, id;
};

struct cm_message {
	uint16_t version;
	uint16_t op; /* enum cm_op, or whatever else a peer has sent */
	struct cm_end source, destination;
	uint8_t reads; /* that the sender serves at once */
	uint8_t resends;
	uint8_t mtu; /* an enum ibv_mtu, or 0 for no offer */
	/* The sender's data QP. */
	uint16_t lid;
	uint32_t qpn;
	uint8_t qp_type; /* enum cm_qp_type */
	uint8_t gid[CM_GID_SIZE];
	/* In a request of Dapple's on RoCE: the GID that it would rather use. Else zero. */
	uint8_t better_gid[CM_GID_SIZE];
	/* On scm the sender's IA address; on ucm the receiver's, in the wire's form. */
	union address address;
	bool data_too_long;
	uint8_t size;
	uint8_t data[CM_OLD_DATA_MAX];
};

enum cm_parsing {
	CM_COMPLETE,
	CM_PARTIAL,
	CM_MALFORMED
};

/* Returns the length. */
size_t cm_message_encode(const struct cm_message *message, size_t header_size,
			 uint8_t out[CM_MESSAGE_MAX]);
size_t cm_stream_header_size(uint16_t version);
/* For all that has come on an scm socket so far, which must be one request or one answer. */
enum cm_parsing cm_parse_stream(const uint8_t *bytes, size_t size, struct cm_message *out);
bool cm_parse_datagram(const uint8_t *bytes, size_t size, struct cm_message *out);
/* Why no QP can be connected as a request or a reply says, or NULL. */
const char *cm_message_objection(const struct cm_message *message);

#endif
