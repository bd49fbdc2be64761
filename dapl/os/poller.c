// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/poller.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/os/sys.h"

int poller_init(struct poller *poller)
{
	poller->batch_count = 0;
	poller->fd = OWN_NEW_FD(epoll_create1(EPOLL_CLOEXEC));
	return poller->fd < 0 ? errno : 0;
}

void poller_fini(struct poller *poller)
{
	fd_close(&poller->fd);
}

static int control(const struct poller *poller, int operation, struct watch *watch, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	return epoll_ctl(poller->fd, operation, watch->fd, &event) ? errno : 0;
}

int poller_add(struct poller *poller, struct watch *watch, uint32_t events)
{
	return control(poller, EPOLL_CTL_ADD, watch, events);
}

void poller_change(const struct poller *poller, struct watch *watch, uint32_t events)
{
	control(poller, EPOLL_CTL_MOD, watch, events);
}

void poller_remove(struct poller *poller, struct watch *watch)
{
	control(poller, EPOLL_CTL_DEL, watch, 0);
	for (int i = 0; i < poller->batch_count; i++)
		if (poller->batch[i].data.ptr == watch)
			poller->batch[i].data.ptr = NULL;
}

int poller_dispatch(struct poller *poller)
{
	const int count =
		(int)syscall(SYS_epoll_pwait, poller->fd, poller->batch, POLLER_BATCH, 0, NULL, 0);

	poller->batch_count = count;
	for (int i = 0; i < count; i++) {
		struct watch *watch = poller->batch[i].data.ptr;

		if (watch)
			watch->ready(watch, poller->batch[i].events);
	}
	poller->batch_count = 0;
	return MAX(count, 0);
}

static void nested_ready(struct watch *watch, uint32_t events)
{
	(void)events;
	poller_dispatch(&container_of(watch, struct nested_poller, watch)->poller);
}

int nested_poller_init(struct nested_poller *nested, struct poller *outer)
{
	int error = poller_init(&nested->poller);

	nested->watch = (struct watch){ nested->poller.fd, nested_ready };
	if (!error)
		error = poller_add(outer, &nested->watch, EPOLLIN);
	if (error)
		poller_fini(&nested->poller);
	return error;
}

void nested_poller_fini(struct nested_poller *nested, struct poller *outer)
{
	poller_remove(outer, &nested->watch);
	poller_fini(&nested->poller);
}
