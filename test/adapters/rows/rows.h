// SPDX-License-Identifier: BSD-2-Clause
/* Shows through plain verbs that each row of the shim takes effect. */
#ifndef TEST_ADAPTERS_ROWS_H
#define TEST_ADAPTERS_ROWS_H

#include <errno.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "test/adapters/profiles.h"

enum {
	DEPTH = 4,
	BUFFER_SIZE = 4096,
	/* Far longer than any step takes by itself, even on an emulated processor. */
	LONG_MS = 250,
	PATIENCE_MS = 5000
};

struct check {
	enum row row;
	/* Says whether the effect is there. It runs in a process of its own, and frees nothing. */
	bool (*observe)(unsigned long value);
	/* A value that stands out from the real device, if a profile's may not. */
	unsigned long clear_value;
	const char *other_rows;
};

#define CHECK(name, ...)                                        \
	{                                                       \
		.row = ROW_##name, .observe = name, __VA_ARGS__ \
	}
#define UNUSED __attribute__((unused))

/* Each ends with an entry of zeros. */
extern const struct check limit_checks[], transfer_checks[], connection_checks[];

struct end {
	struct rdma_cm_id *id;
	struct ibv_qp *qp;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp_cap cap;
	bool without_scatter;
	char *buffer;
	struct ibv_mr *mr;
};

extern struct ibv_context *context;
extern struct ibv_pd *pd;
extern struct ibv_device_attr reported, real_limits;
extern struct end client, server;

/* For a step that must work with the row on or off. */
#define require(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
_Noreturn void give_up(const char *condition, const char *file, int line);

unsigned long hits(const char *name);
double now_ms(void);
bool lasted(double began, unsigned long ms);
bool readable(int fd, int ms);
struct ibv_context *open_device(bool iwarp);
void fixture_open(bool iwarp);

struct ibv_qp *try_qp(struct end *end);
struct ibv_srq *try_srq(uint32_t depth, uint32_t segments);
void stop(struct end *end);

struct rdma_cm_event next_event(struct end *end);
void expect_event(struct end *end, enum rdma_cm_event_type type);
void listen_at_server(void);
int resolve_address(void);
int resolve_route(void);
void prepare_client(void);
int send_request(void);
void take_request(void);
void accept_request(void);
void connect_pair(void);

struct ibv_sge segment(const struct end *end, size_t offset, uint32_t length);
struct ibv_send_wr request(enum ibv_wr_opcode opcode, struct ibv_sge *segments, int count);
int post(struct end *end, struct ibv_send_wr wr);
int post_receive(struct end *end, uint64_t wr_id, struct ibv_sge *segments, int count);
void send_message(uint32_t length, unsigned flags);
struct ibv_wc next_completion(struct end *end);
void await_cq_event(struct end *end);

#endif
