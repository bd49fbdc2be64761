// SPDX-License-Identifier: BSD-2-Clause
#include "test/unit/pair.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "dat/common/compat.h"

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *parameters);

struct side near, far;

static struct engine *engine_of(const struct side *side)
{
	return side->sia->engines.slots[0].engine;
}

struct lock *side_enter(const struct side *side)
{
	lock_enter(engine_of(side)->lock);
	return engine_of(side)->lock;
}

static void side_open(struct side *side)
{
	rig_open(&side->rig, "lo");
	side->sia = soft_ia(((struct object *)side->rig.pz)->ia);
	side->rig.memory =
		mmap(NULL, SIDE_MEMORY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	side_register(side, SIDE_MEMORY, EVERY_RIGHT);

	struct engine *engine = engine_of(side);

	engine->stopping = true;
	bell_signal(engine->bell);
	REQUIRE(!pthread_join(engine->thread, NULL));
	side->sia->engines.slots[0].lock.may_bias = false;
}

void pair_open_unconnected(void)
{
	/* The registry loads no library for a name that has a provider. */
	dat_provider_init(&(DAT_PROVIDER_INFO){ "soft", 2, 0, DAT_TRUE }, "lo");
	side_open(&near);
	side_open(&far);
}

static void side_forget_ep(struct side *side)
{
	if (side->rig.ep)
		MUST(dat_ep_free(side->rig.ep));
	while (side_completion(side) != NO_COMPLETION || !is_empty(side->rig.connections))
		;
}

static void side_await_channel(struct side *side)
{
	expect_next(side->rig.connections, DAT_CONNECTION_EVENT_ESTABLISHED);

	struct link *link = soft_ep(side->rig.ep)->link;

	REQUIRE(link->ops->receive == ring_receive && link->engine == engine_of(side));
	side->channel = channel_of(link);
	/* The IA's thread may still be inside its report. */
	side_step(side);
}

void pair_connect(void)
{
	side_forget_ep(&near);
	side_forget_ep(&far);
	connect_to_port(rig_new_ep(&near.rig), far.rig.port);
	rig_accept(&far.rig);
	side_await_channel(&near);
	side_await_channel(&far);
}

void pair_open(void)
{
	pair_open_unconnected();
	pair_connect();
}

void pair_settle(void)
{
	for (int turns = 0, quiet = 0; quiet < 2; turns++) {
		REQUIRE(turns < 10000);
		quiet = side_step(&far) + side_step(&near) > 0 ? 0 : quiet + 1;
	}
}

void pair_earn_grant(void)
{
	POST(&near, OP_WRITE, 1);
	pair_settle();
	REQUIRE(side_completion(&near) == DAT_DTO_SUCCESS);
	side_arm(&far, ARM_FOR_SLEEP);
	side_bells(&near);
	side_bells(&far);
}

bool pair_agrees(size_t offset, size_t length)
{
	return !memcmp(near.rig.memory + offset, far.rig.memory + offset, length);
}

bool pair_bypasses_ring(struct transfer transfer)
{
	const uint32_t cells = near.channel->put.cell;

	side_post(&near, transfer);
	while (side_step(&near))
		;
	REQUIRE(!near.channel->own->copying && !near.channel->own->touching);
	if (near.channel->put.cell != cells)
		return false;
	REQUIRE(side_completion(&near) == DAT_DTO_SUCCESS);
	REQUIRE(op_traits[transfer.op].atomic || pair_agrees(transfer.offset, transfer.length));
	return true;
}

int side_share_memory(struct side *side, unsigned seals)
{
	const int fd = memfd_create("side", MFD_ALLOW_SEALING);

	REQUIRE(!ftruncate(fd, SIDE_MEMORY) && !fcntl(fd, F_ADD_SEALS, seals));
	side->rig.memory = mmap(NULL, SIDE_MEMORY, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	side_register(side, SIDE_MEMORY, EVERY_RIGHT);
	return fd;
}

void side_register(struct side *side, size_t length, unsigned privileges)
{
	MUST(dat_lmr_create(side->rig.ia, DAT_MEM_TYPE_VIRTUAL,
			    (DAT_REGION_DESCRIPTION){ .for_va = side->rig.memory }, length,
			    side->rig.pz, privileges, DAT_VA_TYPE_ZB, &side->lmr, &side->rig.key,
			    NULL, NULL, NULL));
}

void side_register_as(struct side *side, uint32_t key)
{
	side->sia->keys.random[0] = key;
	side->sia->keys.random_left = 1;
	side_register(side, SIDE_MEMORY, EVERY_RIGHT);
	REQUIRE(side->rig.key == key);
}

uint32_t side_bind(const struct side *side, DAT_RMR_HANDLE rmr, uint32_t length)
{
	DAT_RMR_CONTEXT key;

	MUST(dat_rmr_bind(rmr, side->lmr, &(DAT_LMR_TRIPLET){ 0, length, side->rig.key },
			  DAT_MEM_PRIV_REMOTE_WRITE_FLAG, DAT_VA_TYPE_ZB, side->rig.ep,
			  (DAT_RMR_COOKIE){ 0 }, 0, &key));
	return key;
}

static void fill(uint8_t *memory, size_t length)
{
	static uint8_t latest;
	/* A prime, so that a piece in the wrong place shows. */
	const size_t period = 251;

	latest++;
	for (size_t i = 0; i < MIN(length, period); i++)
		memory[i] = (uint8_t)(1 + (latest + i) % period);
	for (size_t done = period; done < length; done *= 2)
		memcpy(memory + done, memory, MIN(done, length - done));
}

void side_post(struct side *side, struct transfer transfer)
{
	const struct rig *own = &side->rig, *peer = side == &near ? &far.rig : &near.rig;
	const uint32_t first = transfer.split ? transfer.split : transfer.length;
	const DAT_COUNT count = transfer.split ? 2 : 1;
	DAT_LMR_TRIPLET local[] = { { transfer.offset, first, own->key },
				    { transfer.offset + first, transfer.length - first,
				      own->key } };
	DAT_RMR_TRIPLET remote = { transfer.offset, transfer.length, peer->key };
	const DAT_DTO_COOKIE cookie = { 0 };
	const DAT_COMPLETION_FLAGS flags = transfer.flags;
	const enum op op = transfer.op;

	if (op != OP_RECEIVE && !op_traits[op].atomic)
		fill((op == OP_READ ? peer : own)->memory + transfer.offset, transfer.length);
	if (op == OP_RECEIVE)
		MUST(dat_ep_post_recv(own->ep, count, local, cookie, flags));
	else if (op == OP_SEND)
		MUST(dat_ep_post_send(own->ep, count, local, cookie, flags));
	else if (op == OP_WRITE)
		MUST(dat_ep_post_rdma_write(own->ep, count, local, cookie, &remote, flags));
	else if (op == OP_READ)
		MUST(dat_ep_post_rdma_read(own->ep, count, local, cookie, &remote, flags));
	else if (op == OP_FETCH_ADD)
		MUST(dat_ib_post_fetch_and_add(own->ep, 1, local, cookie, &remote, flags));
	else if (op == OP_COMPARE_SWAP)
		MUST(dat_ib_post_cmp_and_swap(own->ep, 0, 1, local, cookie, &remote, flags));
	else
		MUST(dat_ib_post_rdma_write_immed(own->ep, count, local, cookie, &remote, 0,
						  flags));
}

bool side_step(struct side *side)
{
	SIDE_SCOPE(side);
	struct link *link = soft_ep(side->rig.ep)->link;

	return link && !link_is_mute(link) && ring_receive(link);
}

bool side_arm(struct side *side, enum arming arming)
{
	SIDE_SCOPE(side);

	return side->channel->link.ops->arm(&side->channel->link, arming);
}

void side_wake(struct side *side)
{
	SIDE_SCOPE(side);
	struct watch *watch = &side->channel->link.socket.watch;

	watch->ready(watch, EPOLLIN);
}

int side_bells(const struct side *side)
{
	int count = 0;
	char bell;

	while (recv(channel_fd(side->channel), &bell, 1, MSG_DONTWAIT) > 0)
		count++;
	return count;
}

int side_completion(struct side *side)
{
	SIDE_SCOPE(side);
	DAT_EVENT event;

	return evd_take(side->rig.completions, &event)
		       ? (int)event.event_data.dto_completion_event_data.status
		       : NO_COMPLETION;
}

void side_die(const struct side *side)
{
	REQUIRE(!shutdown(channel_fd(side->channel), SHUT_WR));
}

bool side_is_blank(const struct side *side, size_t offset, size_t length)
{
	const uint8_t *memory = side->rig.memory + offset;

	return !*memory && !memcmp(memory, memory + 1, length - 1);
}

static pid_t stopped_child;

static void end_child(void)
{
	kill(stopped_child, SIGKILL);
	waitpid(stopped_child, NULL, 0);
}

void side_see_peer_stopped(const struct side *side)
{
	stopped_child = fork();
	if (!stopped_child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		raise(SIGSTOP);
		_exit(0);
	}
	REQUIRE(stopped_child > 0 && waitpid(stopped_child, NULL, WUNTRACED) == stopped_child);
	atexit(end_child);
	side->channel->link.peer_pid = stopped_child;
}

int count_mappings(const char *name)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	int count = 0;

	REQUIRE(maps);
	while (fgets(line, sizeof(line), maps))
		count += strstr(line, name) != NULL;
	fclose(maps);
	return count;
}

void need_cross_memory(void)
{
	char byte = 0;
	const struct iovec place = { &byte, 1 };

	if (process_vm_readv(getpid(), &place, 1, &place, 1, 0) != 1)
		unit_skip("there are no cross-memory calls here");
}

void need_private_descriptors(void)
{
	if (syscall(SYS_close_range, ~0U, ~0U, 0U))
		unit_skip("mapping a peer's file needs close_range()");
}

/* An emulator may agree to any, and do nothing. */
void need_advice(void)
{
	if (!madvise(NULL, 0, INT_MAX))
		unit_skip("madvise() is not heeded here");
}
