/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A remote block store: what its server and its client share.
 *
 * A client has one request under way at a time, which names a buffer of its own. The server moves
 * the data by RDMA, and then replies. All numbers on the wire are little-endian.
 */
#ifndef DOC_EXAMPLES_BLOCKSTORE_BLOCKSTORE_H
#define DOC_EXAMPLES_BLOCKSTORE_BLOCKSTORE_H

#include <endian.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include <dat2/udat.h>

#define BLOCK_MAX (1U << 20)

/* The private data of the server's accept. */
struct greeting {
	uint64_t store_size;
};

enum operation {
	OPERATION_READ = 1,
	OPERATION_WRITE,
};

struct request {
	uint32_t operation;
	uint32_t length;
	uint64_t offset;  /* in the store */
	uint64_t address; /* of the client's buffer */
	uint32_t key;	  /* which opens that buffer for this request only */
	uint32_t unused;
};

/* For a write, success means that the data is durable. */
struct reply {
	uint32_t error; /* 0 or an errno */
};

#define MUST(call) must(call, #call)

static inline void must(DAT_RETURN status, const char *call)
{
	const char *type, *subtype;

	if (status == DAT_SUCCESS)
		return;
	dat_strerror(status, &type, &subtype);
	errx(EXIT_FAILURE, "%s: %s %s", call, type, subtype);
}

static inline DAT_CONN_QUAL parse_port(const char *text)
{
	char *end;
	const unsigned long port = strtoul(text, &end, 10);

	if (*end || !port || port > UINT16_MAX)
		errx(EXIT_FAILURE, "\"%s\" is not a port", text);
	return port;
}

struct registration {
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT key;
};

static inline DAT_RETURN register_memory(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, void *memory,
					 size_t size, DAT_MEM_PRIV_FLAGS remote_privileges,
					 struct registration *out)
{
	return dat_lmr_create(
		ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){ .for_va = memory }, size, pz,
		DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG | remote_privileges,
		DAT_VA_TYPE_VA, &out->lmr, &out->key, NULL, NULL, NULL);
}

static inline DAT_LMR_TRIPLET segment_in(const struct registration *registration,
					 const void *memory, uint32_t length)
{
	return (DAT_LMR_TRIPLET){ (uintptr_t)memory, length, registration->key };
}

#endif
