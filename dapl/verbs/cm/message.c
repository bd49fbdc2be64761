// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/verbs/cm/message.h"

#include <assert.h>
#include <endian.h>
#include <string.h>

/* The version that brought each. */
enum {
	OLDEST_VERSION = 6,
	VERSION_WITH_READS = 7,
	VERSION_WITH_SHORT_DATA = 8, /* and 24-bit ports, and the count of resends */
	VERSION_WITH_MTU = 9,
};

struct wire_header {
	uint16_t version, op;
	uint16_t source_port, destination_port;
	uint32_t source_qpn, destination_qpn;
	uint16_t size, unused;
	uint32_t source_id, destination_id;
	uint8_t reads;
	uint8_t source_port_high, destination_port_high;
	uint8_t resends, mtu, reserved[3];
	struct wire_address source;
	union address destination;
	struct wire_address alternate_source, alternate_destination; /* DAPL ignores these */
};

static_assert(sizeof(struct wire_header) == CM_HEADER_SIZE &&
		      offsetof(struct wire_header, source) == 36 &&
		      sizeof(struct wire_address) == sizeof(union address),
	      "as DAPL lays it out");

size_t cm_message_encode(const struct cm_message *message, size_t header_size,
			 uint8_t out[CM_MESSAGE_MAX])
{
	const bool has_data =
		message->op == CM_REQ || message->op == CM_REP || message->op == CM_REJ_USER;
	const uint8_t size = has_data ? message->size : 0;
	struct wire_header header = {
		.version = htobe16(CM_VERSION),
		.op = htobe16(message->op),
		.source_port = htobe16((uint16_t)message->source.port),
		.destination_port = htobe16((uint16_t)message->destination.port),
		.source_qpn = htobe32(message->source.manager_qpn),
		.destination_qpn = htobe32(message->destination.manager_qpn),
		.size = htobe16(size),
		.source_id = htobe32(message->source.id),
		.destination_id = htobe32(message->destination.id),
		.reads = message->reads,
		.source_port_high = (uint8_t)(message->source.port >> 16),
		.destination_port_high = (uint8_t)(message->destination.port >> 16),
		.resends = message->resends,
		.mtu = message->mtu,
		.source = { .lid = htobe16(message->lid),
			    .qpn = htobe32(message->qpn),
			    .qp_type = message->qp_type },
		.destination = message->address,
	};

	memcpy(header.source.gid, message->gid, CM_GID_SIZE);
	if (message->op == CM_REQ)
		memcpy(header.alternate_source.gid, message->better_gid, CM_GID_SIZE);
	memcpy(out, &header, sizeof(header));
	memset(out + sizeof(header), 0, header_size - sizeof(header));
	memcpy(out + header_size, message->data, size);
	return header_size + size;
}

/* Returns the size that it claims for the data. */
static size_t decode_header(const uint8_t *bytes, struct cm_message *out)
{
	struct wire_header header;

	memcpy(&header, bytes, sizeof(header));
	*out = (struct cm_message){
		.version = be16toh(header.version),
		.op = be16toh(header.op),
		.source = { be16toh(header.source_port), be32toh(header.source_qpn),
			    be32toh(header.source_id) },
		.destination = { be16toh(header.destination_port), be32toh(header.destination_qpn),
				 be32toh(header.destination_id) },
		.reads = header.reads,
		.lid = be16toh(header.source.lid),
		.qpn = be32toh(header.source.qpn),
		.qp_type = header.source.qp_type,
		.address = header.destination,
	};
	memcpy(out->gid, header.source.gid, CM_GID_SIZE);
	if (out->version < VERSION_WITH_READS)
		out->reads = UINT8_MAX;
	if (out->version >= VERSION_WITH_SHORT_DATA) {
		out->source.port |= (uint32_t)header.source_port_high << 16;
		out->destination.port |= (uint32_t)header.destination_port_high << 16;
		out->resends = header.resends;
	}
	if (out->version >= VERSION_WITH_MTU)
		out->mtu = header.mtu;
	if (out->version >= VERSION_WITH_MTU && out->op == CM_REQ)
		memcpy(out->better_gid, header.alternate_source.gid, CM_GID_SIZE);
	return be16toh(header.size);
}

static size_t data_limit(uint16_t version)
{
	return version < VERSION_WITH_SHORT_DATA ? CM_OLD_DATA_MAX : CM_DATA_MAX;
}

static void take_data(struct cm_message *message, const uint8_t *data, size_t size)
{
	message->data_too_long = size > data_limit(message->version);
	message->size = message->data_too_long ? 0 : (uint8_t)size;
	memcpy(message->data, data, message->size);
}

size_t cm_stream_header_size(uint16_t version)
{
	return version < VERSION_WITH_SHORT_DATA ? CM_LONG_HEADER_SIZE : CM_HEADER_SIZE;
}

enum cm_parsing cm_parse_stream(const uint8_t *bytes, size_t size, struct cm_message *out)
{
	uint16_t start[2]; /* the version and the op, which tell a stranger at once */

	if (size < sizeof(start))
		return CM_PARTIAL;
	memcpy(start, bytes, sizeof(start));
	if (be16toh(start[0]) < OLDEST_VERSION || be16toh(start[1]) < CM_REQ ||
	    be16toh(start[1]) > CM_REJ_CM)
		return CM_MALFORMED;
	if (size < CM_HEADER_SIZE)
		return CM_PARTIAL;

	const size_t data_size = decode_header(bytes, out);
	size_t header_size = cm_stream_header_size(out->version);

	if (data_size > data_limit(out->version))
		return CM_MALFORMED;
	/* Nothing but its length marks DAPL's second try, which comes in one write. */
	if (out->op == CM_REQ && size > header_size + data_size)
		header_size = CM_LONG_HEADER_SIZE;
	if (size != header_size + data_size)
		return size < header_size + data_size ? CM_PARTIAL : CM_MALFORMED;
	take_data(out, bytes + header_size, data_size);
	return CM_COMPLETE;
}

bool cm_parse_datagram(const uint8_t *bytes, size_t size, struct cm_message *out)
{
	if (size < CM_HEADER_SIZE)
		return false;

	/* In a message without data, DAPL leaves the size of an earlier one. */
	const size_t claimed = decode_header(bytes, out);

	take_data(out, bytes + CM_HEADER_SIZE, MIN(claimed, size - CM_HEADER_SIZE));
	return out->version >= OLDEST_VERSION;
}

const char *cm_message_objection(const struct cm_message *message)
{
	if (message->data_too_long)
		return "its private data is too long";
	if (message->qp_type != CM_QP_RC && message->qp_type != CM_QP_UD)
		return "its QP is neither RC nor UD";
	/* The first two belong to the fabric's management, and the last means multicast. */
	if (message->qpn < 2 || message->qpn >= CM_QPN_MAX)
		return "its QP number is impossible";
	return NULL;
}
