// SPDX-License-Identifier: BSD-2-Clause
#include "test/mutants/provider/mutant.h"

DAT_PROVIDER real;

static const struct mutant *mutants[256];
static size_t mutant_count;
static const struct mutant *chosen;

void mutant_add(const struct mutant *mutant)
{
	mutants[mutant_count++] = mutant;
}

static DAT_RETURN mutant_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	DAT_RETURN status;

	while ((status = real.evd_dequeue_func(evd, event)) == DAT_SUCCESS && !chosen->event(event))
		;
	return status;
}

static DAT_RETURN mutant_wait(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold,
			      DAT_EVENT *event, DAT_COUNT *more)
{
	DAT_RETURN status;

	while ((status = real.evd_wait_func(evd, timeout, threshold, event, more)) == DAT_SUCCESS &&
	       !chosen->event(event))
		;
	return status;
}

static DAT_RETURN post_as(struct post *post, DAT_LMR_TRIPLET *iov, const DAT_RMR_TRIPLET *remote)
{
	if (post->op == DAT_DTO_SEND || post->op == DAT_DTO_RECEIVE)
		return (post->op == DAT_DTO_SEND ? real.ep_post_send_func : real.ep_post_recv_func)(
			post->ep, post->count, iov, post->cookie, post->flags);
	return (post->op == DAT_DTO_RDMA_READ ? real.ep_post_rdma_read_func
					      : real.ep_post_rdma_write_func)(
		post->ep, post->count, iov, post->cookie, remote, post->flags);
}

DAT_RETURN post_really(struct post *post)
{
	return post_as(post, post->iov, &post->remote);
}

/* Bad vectors go straight through, so that no mutant is caught for the wrong reason. */
static DAT_RETURN mutant_post(struct post *post, DAT_LMR_TRIPLET *iov,
			      const DAT_RMR_TRIPLET *remote)
{
	if (!iov || !remote || post->count < 1 || post->count > (DAT_COUNT)ARRAY_SIZE(post->iov))
		return post_as(post, iov, remote);
	memcpy(post->iov, iov, (size_t)post->count * sizeof(*iov));
	post->remote = *remote;
	return chosen->post(post);
}

#define POST(its_op)     \
	(&(struct post){ \
		.op = (its_op), .ep = ep, .count = count, .cookie = cookie, .flags = flags })

static DAT_RETURN mutant_send(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *iov,
			      DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	return mutant_post(POST(DAT_DTO_SEND), iov, &(DAT_RMR_TRIPLET){ 0 });
}

static DAT_RETURN mutant_receive(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *iov,
				 DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	return mutant_post(POST(DAT_DTO_RECEIVE), iov, &(DAT_RMR_TRIPLET){ 0 });
}

static DAT_RETURN mutant_write(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *iov,
			       DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
			       DAT_COMPLETION_FLAGS flags)
{
	return mutant_post(POST(DAT_DTO_RDMA_WRITE), iov, remote);
}

static DAT_RETURN mutant_read(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *iov,
			      DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
			      DAT_COMPLETION_FLAGS flags)
{
	return mutant_post(POST(DAT_DTO_RDMA_READ), iov, remote);
}

static bool keep(DAT_EVENT *event UNUSED)
{
	return true;
}

MUTANT(straight, .event = keep, .post = post_really)

static void apply(DAT_PROVIDER *table)
{
	real = *table;
	if (chosen->patch)
		chosen->patch(table);
	if (chosen->event) {
		table->evd_dequeue_func = mutant_dequeue;
		table->evd_wait_func = mutant_wait;
	}
	if (chosen->post) {
		table->ep_post_send_func = mutant_send;
		table->ep_post_recv_func = mutant_receive;
		table->ep_post_rdma_write_func = mutant_write;
		table->ep_post_rdma_read_func = mutant_read;
	}
}

/* The linker's --wrap sends the provider's registration here. */
DAT_RETURN registry_add(const DAT_PROVIDER *table,
			const DAT_PROVIDER_INFO *info) __asm__("__real_dat_registry_add_provider");
DAT_RETURN
mutate_and_add(DAT_PROVIDER *table,
	       const DAT_PROVIDER_INFO *info) __asm__("__wrap_dat_registry_add_provider");

DAT_RETURN mutate_and_add(DAT_PROVIDER *table, const DAT_PROVIDER_INFO *info)
{
	const size_t length = strcspn(info->ia_name, " ");

	for (size_t i = 0; !chosen && i < mutant_count; i++) {
		if (strlen(mutants[i]->name) == length &&
		    !memcmp(mutants[i]->name, info->ia_name, length)) {
			chosen = mutants[i];
			apply(table);
		}
	}
	return chosen ? registry_add(table, info) : FAILURE(PROVIDER_NOT_FOUND);
}
