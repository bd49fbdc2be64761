// SPDX-License-Identifier: BSD-2-Clause
#include "test/faults/verbs/imitate.h"

#include <dlfcn.h>
#include <pthread.h>

uint64_t ack_timeout_ns;
unsigned retry_count;
struct ibv_qp_attr last_path;

/* Ahead of the shim's. */
int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	__typeof__(&ibv_modify_qp) next = dlsym(RTLD_NEXT, "ibv_modify_qp");
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	if (mask & IBV_QP_AV) {
		pthread_mutex_lock(&lock);
		last_path = *attr;
		pthread_mutex_unlock(&lock);
	}
	if (mask & IBV_QP_TIMEOUT) {
		__atomic_store_n(&ack_timeout_ns, UINT64_C(4096) << attr->timeout,
				 __ATOMIC_RELAXED);
		__atomic_store_n(&retry_count, attr->retry_cnt, __ATOMIC_RELAXED);
	}
	return next(qp, attr, mask);
}

unsigned long hits(const char *row)
{
	unsigned long (*count)(const char *) = dlsym(RTLD_DEFAULT, "adapter_hits");

	expect(count != NULL);
	return count(row);
}

void imitate(struct side *s, const char *profile, const char *rows)
{
	if (!dlsym(RTLD_DEFAULT, "adapter_hits"))
		role_fail("LD_PRELOAD", "libtest-adapter.so", "not that");
	setenv("ADAPTER_PROFILE", profile, true);
	setenv("ADAPTER_ROWS", rows, true);
	side_open(s);
}

void open_far_end(struct side *s, struct side *far)
{
	side_open(far);
	side_listen(far);
	s->contact = far->contact;
}

void connect_ends(struct side *s, struct side *far)
{
	start_connect(s, s->ep);
	must(dat_cr_accept(next_request(far), far->ep, 0, NULL));
	expect_established(far);
	expect_established(s);
	s->remote = (DAT_RMR_TRIPLET){ (uintptr_t)far->buffer->bytes, far->buffer->size,
				       far->buffer->rmr_context };
}

void imitate_connected(struct side *s, struct side *far, const char *profile, const char *rows)
{
	imitate(s, profile, rows);
	open_far_end(s, far);
	connect_ends(s, far);
}

void pass_message(const struct side *s, const struct side *far, size_t length)
{
	pattern_fill(s->buffer->bytes, length, length);
	post(far, RECV, .length = length);
	post(s, SEND, .length = length);
	expect_done(s, SEND, 0, length);
	expect_done(far, RECV, 0, length);
	expect_pattern(far->buffer->bytes, length, length);
}
