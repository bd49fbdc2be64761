// SPDX-License-Identifier: BSD-2-Clause
/*
 * The address of a ucm IA. Programs pass on only part of it: the first 16 bytes, or the LID, the QP
 * number and the last four. On InfiniBand the LID is enough. RoCE needs the GID, so there
 *
 *  - the GID's halves change places, which brings an IPv4 address or an IPv6 interface id into the
 *    first 16 bytes;
 *  - the LID is the low half of the IPv4 address, and the port field the high half;
 *  - otherwise the LID is a hash of the GID, which shows whether the prefix is our own.
 *
 * A CSP's port takes the LID's place, so the port field keeps a copy where it is free.
 */
#include <arpa/inet.h>
#include <endian.h>

#include "dapl/verbs/cm/ucm.h"
#include "dat/common/log.h"

enum {
	HALF = CM_GID_SIZE / 2,
	SHORT_FORM = offsetof(struct wire_address, gid) + HALF,
};

static union ibv_gid swap_halves(const uint8_t bytes[CM_GID_SIZE])
{
	union ibv_gid gid;

	memcpy(gid.raw, bytes + HALF, HALF);
	memcpy(gid.raw + HALF, bytes, HALF);
	return gid;
}

union address ucm_address(const struct verbs_ia *via, uint16_t lid, const union ibv_gid *gid,
			  uint32_t qpn)
{
	const union ibv_gid stored = via->ethernet ? swap_halves(gid->raw) : *gid;
	struct wire_address fields = {
		.family = AF_INET6,
		.lid = htobe16(lid),
		.qpn = htobe32(qpn),
		.port = htobe16(lid),
		.qp_type = CM_QP_UD,
	};
	union address address;

	memcpy(fields.gid, &stored, sizeof(stored));
	if (via->ethernet && gid_kind(gid) == GID_IPV4)
		memcpy(&fields.port, gid->raw + GID_IPV4_AT, sizeof(fields.port));
	memcpy(&address, &fields, sizeof(address));
	return address;
}

bool ucm_address_path(const struct verbs_ia *via, const union address *address,
		      struct ibv_ah_attr *out)
{
	const struct wire_address fields = ucm_address_fields(address);
	union ibv_gid gid = swap_halves(fields.gid);

	if (!via->ethernet)
		memcpy(&gid, fields.gid, sizeof(gid));
	return fabric_path(via, be16toh(fields.lid), &gid, out);
}

/* No more is read of a consumer's address than is needed, as there may be no more. */
static struct wire_address read_part(const struct sockaddr *given, size_t size)
{
	struct wire_address fields = { 0 };

	memcpy(&fields, given, size);
	return fields;
}

/* The first half of DAPL's GID is the link-local prefix. Some programs leave out all of it. */
static bool lacks_our_gid(const struct wire_address *fields)
{
	static const uint8_t link_local[HALF] = { 0xfe, 0x80 }, none[HALF];

	return !memcmp(fields->gid, link_local, HALF) || !memcmp(fields->gid, none, HALF);
}

static bool find_roce_gid(const struct verbs_ia *via, const struct sockaddr *given, uint16_t lid,
			  union ibv_gid *out)
{
	const union ibv_gid *own = &via->fabric->best_gid.value;
	struct wire_address fields = read_part(given, SHORT_FORM);

	*out = swap_halves(fields.gid);
	if (gid_kind(out) == GID_IPV4)
		return true;
	if (lacks_our_gid(&fields)) {
		/* DAPL's has no port field, and may have been cut. */
		if (!fields.gid[0])
			fields = read_part(given, sizeof(fields));
		*out = *own;
		if (fields.port)
			memcpy(out->raw + GID_IPV4_AT, &fields.port, sizeof(fields.port));
		memcpy(out->raw + GID_IPV4_AT + 2, &fields.lid, sizeof(fields.lid));
		return gid_kind(own) == GID_IPV4;
	}
	out->global.subnet_prefix = own->global.subnet_prefix;
	if (lid_of_gid(out) != lid)
		*out = swap_halves(read_part(given, sizeof(fields)).gid);
	return lid_of_gid(out) == lid;
}

static DAT_RETURN refuse(const struct ia *ia, DAT_RETURN status, const char *problem)
{
	log_error(
		"%s: cannot connect: %s; ucm needs the address that the peer's dat_ia_query gave, and cm=rdmacm takes IP addresses",
		ia_name(ia), problem);
	return status;
}

static DAT_RETURN read_peer(const struct ia *ia, const struct sockaddr *given, bool with_port,
			    union address *out)
{
	const struct verbs_ia *via = (const struct verbs_ia *)(const void *)ia;

	if (given->sa_family != AF_INET6)
		return refuse(ia, BAD_ADDRESS(UNSUPPORTED), "the address is of another family");

	const bool needs_all = with_port || (!via->ethernet && via->fabric->global);
	const struct wire_address fields =
		read_part(given, needs_all ? sizeof(fields) : SHORT_FORM);
	const uint32_t qpn = be32toh(fields.qpn);
	uint16_t lid = be16toh(with_port ? fields.port : fields.lid);
	struct ibv_ah_attr path;
	union ibv_gid gid;

	memcpy(&gid, fields.gid, sizeof(gid));
	if (!lid && !via->ethernet)
		return refuse(ia, BAD_ADDRESS(MALFORMED), "the address has no LID");
	if (qpn < 2 || qpn >= CM_QPN_MAX)
		return refuse(ia, BAD_ADDRESS(MALFORMED), "the address has no QP number");
	if (via->ethernet && !find_roce_gid(via, given, lid, &gid))
		return refuse(ia, BAD_ADDRESS(MALFORMED),
			      "too little is left of the address to find its IPv6 host");
	if (via->ethernet)
		lid = lid_of_gid(&gid);
	if (!fabric_path(via, lid, &gid, &path))
		return refuse(ia, BAD_ADDRESS(MALFORMED), "no port can have that address");
	*out = ucm_address(via, lid, &gid, qpn);
	return DAT_SUCCESS;
}

static struct address_text describe(const union address *address)
{
	const struct wire_address fields = ucm_address_fields(address);
	const union ibv_gid gid = swap_halves(fields.gid);
	char host[INET6_ADDRSTRLEN];
	struct address_text result;

	if (gid_kind(&gid) == GID_IPV4)
		inet_ntop(AF_INET, gid.raw + GID_IPV4_AT, host, sizeof(host));
	else if (lid_of_gid(&gid) == be16toh(fields.lid))
		inet_ntop(AF_INET6, gid.raw, host, sizeof(host));
	else
		snprintf(host, sizeof(host), "LID %u", be16toh(fields.lid));
	snprintf(result.text, sizeof(result.text), "%s, QP %u", host, be32toh(fields.qpn));
	return result;
}

const struct addressing ucm_addressing = {
	.read_peer = read_peer,
	.describe = describe,
};
