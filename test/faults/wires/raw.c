// SPDX-License-Identifier: BSD-2-Clause
#include "test/faults/wires/raw.h"

enum {
	DATA_SEED = 7
};

void set_field(struct message *message, struct field field, uint32_t value)
{
	for (unsigned i = field.size; i--; value >>= 8)
		message->bytes[field.at + i] = (uint8_t)value;
}

uint32_t get_field(const struct message *message, struct field field)
{
	uint32_t value = 0;

	for (unsigned i = 0; i < field.size; i++)
		value = value << 8 | message->bytes[field.at + i];
	return value;
}

struct ibv_context *raw_device(const struct side *s)
{
	static struct ibv_context *context;
	struct ibv_device **devices = context ? NULL : ibv_get_device_list(NULL);

	for (size_t i = 0; devices && devices[i]; i++)
		if (!strcmp(ibv_get_device_name(devices[i]),
			    provider_attribute(&s->provider_attr, "DAPPLE_DEVICE")))
			context = ibv_open_device(devices[i]);
	if (devices)
		ibv_free_device_list(devices);
	expect(context != NULL);
	return context;
}

struct message message_new(const struct side *s, enum wire_op op, size_t data_size)
{
	struct message message = { .length = HEADER + data_size };
	union ibv_gid gid;

	expect_eq(ibv_query_gid(raw_device(s), 1, IPV4_GID, &gid), 0);
	set_field(&message, VERSION_FIELD, 9);
	set_field(&message, OP, op);
	set_field(&message, DATA_SIZE, (uint32_t)data_size);
	set_field(&message, READS, 4);
	set_field(&message, MTU, IBV_MTU_1024);
	set_field(&message, LID, (uint32_t)gid.raw[14] << 8 | gid.raw[15]);
	set_field(&message, QPN, ABSENT_QP);
	set_field(&message, QP_TYPE, IBV_QPT_RC);
	memcpy(message.bytes + GID_AT, &gid, sizeof(gid));
	pattern_fill(message.bytes + HEADER, data_size, DATA_SEED);
	return message;
}

void damage_apply(const struct damage *damage, struct message *message)
{
	set_field(message, damage->field, damage->value);
	if (damage->length)
		message->length = damage->length;
}

void expect_request_data(DAT_CR_HANDLE cr, size_t size)
{
	DAT_CR_PARAM param;

	must(dat_cr_query(cr, DAT_CR_FIELD_ALL, &param));
	expect_eq(param.private_data_size, size);
	expect_pattern(param.private_data, size, DATA_SEED);
}

void expect_unharmed(struct side *s, struct side *far)
{
	expect_quiet(far->cr_evd);
	expect_empty(far->conn_evd);
	pass_message(s, far, 100);
	s->ep = ep_new(s);
	far->ep = ep_new(far);
	connect_ends(s, far);
	pass_message(s, far, 100);
}
