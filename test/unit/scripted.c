// SPDX-License-Identifier: BSD-2-Clause
#include "test/unit/scripted.h"

#include "dapl/core/provider.h"

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *parameters);

struct transport script;
struct scripted scripted;

static __attribute__((constructor)) void copy_software(void)
{
	script = software;
}

static DAT_RETURN answer_connect(struct ep *ep, struct private_data data)
{
	(void)ep, (void)data;
	return scripted.answer;
}

static DAT_RETURN answer_accept(struct ep *ep, void *connection, struct private_data data)
{
	(void)connection;
	return answer_connect(ep, data);
}

static DAT_RETURN answer_lookup(struct lookup *lookup, struct private_data data)
{
	scripted.lookup = lookup;
	return answer_connect(lookup->ep, data);
}

static DAT_RETURN answer_lookup_accept(struct lookup *lookup, void *connection,
				       struct private_data data)
{
	(void)connection;
	return answer_lookup(lookup, data);
}

static void count_ep_close(struct ep *ep)
{
	(void)ep;
	scripted.ep_closes++;
}

static void count_lookup_close(struct lookup *lookup)
{
	(void)lookup;
	scripted.lookup_closes++;
}

struct ep *scripted_open(DAT_SERVICE_TYPE service)
{
	struct rig *rig = &scripted.rig;
	const DAT_EP_ATTR attr = { .service_type = service, .max_recv_dtos = RIG_DEPTH };

	script.object_size[OBJECT_TYPE_LOOKUP] = sizeof(struct lookup);
	script.ep_connect = answer_connect;
	script.ep_accept = answer_accept;
	script.ep_close = count_ep_close;
	script.lookup_connect = answer_lookup;
	script.lookup_accept = answer_lookup_accept;
	script.lookup_close = count_lookup_close;
	/* The core that is linked in here takes the place of the rig's library. */
	unit_use_conf("");
	dat_provider_init(&(DAT_PROVIDER_INFO){ "soft", 2, 0, DAT_TRUE }, "lo");
	rig_open(rig, "lo");
	scripted.ia = ((struct object *)rig->pz)->ia;
	REQUIRE(provider_of(&scripted.ia->obj) == provider_find("soft"));
	scripted.ia->features.datagrams = true;
	MUST(dat_ep_create(rig->ia, rig->pz, rig->completions, rig->completions, rig->connections,
			   &attr, &rig->ep));
	return rig->ep;
}

DAT_RETURN scripted_connect(DAT_TIMEOUT timeout)
{
	return dat_ep_connect(scripted.rig.ep, &scripted.ia->address.any, scripted.rig.port,
			      timeout, 4, "mine", DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG);
}

DAT_CR_HANDLE scripted_request(bool datagrams)
{
	const struct requester requester = { .address = scripted.ia->address,
					     .qualifier = 77,
					     .datagrams = datagrams };
	const unsigned number =
		datagrams ? DAT_IB_UD_CONNECTION_REQUEST_EVENT : DAT_CONNECTION_REQUEST_EVENT;

	UNDER_IA_LOCK(MUST(cr_arrive(sp_find(scripted.ia, scripted.rig.port), NULL, &requester,
				     (struct private_data){ "ask", 3 })));
	return expect_next(scripted.rig.requests, number)
		.event_data.cr_arrival_event_data.cr_handle;
}

void scripted_expire(struct timer *timer)
{
	void (*expired)(struct timer *) = timer->expired;

	REQUIRE(expired);
	timer_stop(&scripted.ia->timers, timer);
	expired(timer);
}
