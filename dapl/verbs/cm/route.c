// SPDX-License-Identifier: BSD-2-Clause
/*
 * Routes to other ports, shared by all who have business there. On Ethernet the kernel asks the
 * peer for its MAC address when a handle is made, and sleeps for the answer. So an errand makes the
 * first, after which the kernel knows, and moving a QP to RTR no longer waits.
 */
#include <errno.h>
#include <stdlib.h>

#include "dapl/verbs/cm/fabric.h"

enum {
	ERRANDS_MAX = 32,
	ASKS = 3 /* of a second each */
};

static int by_path(const void *a, const void *b)
{
	return route_compare(&((const struct route *)a)->path, &((const struct route *)b)->path);
}

static void unlist(struct route *route)
{
	if (tree_find(route, &route->via->fabric->routes, by_path) == route)
		tdelete(route, &route->via->fabric->routes, by_path);
}

void route_release(struct route *route)
{
	if (--route->users)
		return;
	unlist(route);
	list_remove(&route->queued);
	if (route->ah)
		ibv_destroy_ah(route->ah);
	free(route);
}

void route_drop(struct route_use *use)
{
	list_remove(&use->waiting);
	if (use->route)
		route_release(use->route);
	use->route = NULL;
}

static int make_handle(struct errand *errand)
{
	struct route *route = container_of(errand, struct route, errand);
	struct ibv_ah_attr path = route->path;
	int asks = 0;

	do {
		errno = 0;
		route->made = ibv_create_ah(route->via->fabric->pd, &path);
	} while (!route->made && errno == ETIMEDOUT && ++asks < ASKS);
	return route->made ? 0 : errno ? errno : EINVAL;
}

/* Lets go of the hold that resolve() took. */
static void settle(struct route *route, int error)
{
	route->ah = route->made;
	if (error)
		unlist(route); /* whoever comes next tries anew */
	while (!list_empty(&route->waiting)) {
		struct route_use *use = list_first(&route->waiting, struct route_use, waiting);

		list_remove(&use->waiting);
		use->ready(use, error);
	}
	route_release(route);
}

static void resolve(struct route *route);

static void errand_done(struct errand *errand, int error)
{
	struct route *route = container_of(errand, struct route, errand);
	struct fabric *fabric = route->via->fabric;

	fabric->resolving--;
	settle(route, error);
	while (fabric->resolving < ERRANDS_MAX && !list_empty(&fabric->queued_routes))
		resolve(list_first(&fabric->queued_routes, struct route, queued));
}

static void resolve(struct route *route)
{
	struct verbs_ia *via = route->via;

	list_remove(&route->queued);
	route->users++;
	route->errand.call = make_handle;
	route->errand.done = errand_done;

	const int error = via->ethernet ? errand_start(&via->ia, &route->errand)
					: make_handle(&route->errand);

	if (route->errand.running)
		via->fabric->resolving++;
	else
		settle(route, error);
}

static struct route *route_new(struct verbs_ia *via, const struct ibv_ah_attr *path)
{
	struct route *route = malloc(sizeof(*route));

	if (!route)
		return NULL;
	*route = (struct route){ .path = *path, .via = via };
	list_init(&route->waiting);
	if (tsearch(route, &via->fabric->routes, by_path))
		return route;
	free(route);
	return NULL;
}

void route_find(struct verbs_ia *via, struct route_use *use, const struct ibv_ah_attr *path,
		void (*ready)(struct route_use *use, int error))
{
	struct fabric *fabric = via->fabric;
	struct route *known = tree_find(&(struct route){ .path = *path }, &fabric->routes, by_path);
	struct route *route = known ? known : route_new(via, path);

	if (route)
		route->users++;
	route_drop(use);
	*use = (struct route_use){ .route = route, .ready = ready };
	if (!route || route->ah) {
		ready(use, route ? 0 : ENOMEM);
		return;
	}
	list_append(&route->waiting, &use->waiting);
	if (!known && fabric->resolving < ERRANDS_MAX)
		resolve(route);
	else if (!known)
		list_append(&fabric->queued_routes, &route->queued);
}
