// SPDX-License-Identifier: BSD-2-Clause
/* DAPL's scm wire: each connection has a TCP socket for its handshake, and keeps it for life. */
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

#include "dapl/os/interface.h"
#include "dapl/os/peer.h"
#include "dapl/os/socket.h"
#include "dapl/verbs/cm/handshake.h"
#include "dat/common/log.h"

enum {
	PORT_OFFSET = 1000,
	WORD_SIZE = 4,
	KEEPALIVE_PROBES = 4,
	KEEPALIVE_TIME_MAX = 32767,
};

struct scm_connection {
	struct handshake handshake;
	struct socket socket;
	struct pending pending;
	size_t received;
	uint8_t input[CM_MESSAGE_MAX + 1]; /* one more shows that a peer has sent too much */
};

static struct scm_connection *scm_of(struct connection *connection)
{
	return container_of(connection, struct scm_connection, handshake.connection);
}

static struct scm_connection *scm_watched(struct watch *watch)
{
	return container_of(watch, struct scm_connection, socket.watch);
}

static struct ia *ia_of(const struct scm_connection *scm)
{
	return &scm->handshake.connection.via->ia;
}

/* DAPL wraps round to ports that need privileges, and to 0. */
static uint16_t port_of(DAT_CONN_QUAL qualifier)
{
	const uint16_t port = (uint16_t)(qualifier + PORT_OFFSET);

	return port >= PORT_OFFSET ? port : qualifier_fold(qualifier);
}

static void scm_free(struct scm_connection *scm)
{
	pending_leave(&scm->pending);
	socket_close(&scm->socket);
	handshake_release(&scm->handshake);
	free(scm);
}

static int await(struct scm_connection *scm, uint32_t events,
		 void (*ready)(struct watch *watch, uint32_t events))
{
	return socket_watch(&scm->socket, &ia_of(scm)->poller, events, ready);
}

/* In one write, as DAPL needs it. A fresh socket takes this little. Returns 0 or an errno. */
static int send_bytes(const struct scm_connection *scm, const uint8_t *bytes, size_t size)
{
	const ssize_t sent = socket_send(scm->socket.watch.fd, bytes, size, 0);

	if (sent < 0)
		return errno;
	return (size_t)sent == size ? 0 : ENOBUFS;
}

/* An answer has a header as long as the request's version had. */
static int send_ours(struct scm_connection *scm)
{
	struct handshake *handshake = &scm->handshake;
	const uint16_t version =
		handshake->ours.op == CM_REQ ? CM_VERSION : handshake->theirs.version;
	uint8_t bytes[CM_MESSAGE_MAX];

	handshake->ours.address = ia_of(scm)->address;
	return send_bytes(
		scm, bytes,
		cm_message_encode(&handshake->ours, cm_stream_header_size(version), bytes));
}

/*
 * Adds to the input, up to that size. Returns 0, EAGAIN, ECONNRESET at its end, or another errno.
 */
static int receive_up_to(struct scm_connection *scm, size_t size)
{
	const ssize_t count = socket_receive(scm->socket.watch.fd, scm->input + scm->received,
					     size - scm->received, 0);

	if (count <= 0)
		return count ? errno : ECONNRESET;
	scm->received += (size_t)count;
	return 0;
}

/* Into handshake.theirs. As receive_up_to(), and EPROTO if it is no message. */
static int receive_message(struct scm_connection *scm)
{
	const int error = receive_up_to(scm, sizeof(scm->input));

	if (error)
		return error;
	switch (cm_parse_stream(scm->input, scm->received, &scm->handshake.theirs)) {
	case CM_COMPLETE:
		scm->received = 0;
		socket_unwatch(&scm->socket);
		return 0;
	case CM_PARTIAL:
		return EAGAIN;
	default:
		return EPROTO;
	}
}

/* Any input ends a connection, as does the end of the peer's process. */
static void peer_closed(struct watch *watch, uint32_t events)
{
	struct scm_connection *scm = scm_watched(watch);

	(void)events;
	socket_unwatch(&scm->socket);
	scm->handshake.phase = PHASE_OVER;
	connection_report_disconnect(&scm->handshake.connection);
}

/* The active side. */

static int send_rtu(struct handshake *handshake)
{
	static const uint8_t rtu[WORD_SIZE] = { 0, CM_VERSION, 0, CM_RTU };
	struct scm_connection *scm = scm_of(&handshake->connection);
	const int error = await(scm, EPOLLIN, peer_closed);

	/* From here on the QP's own keepalive watches the peer, on the network that matters. */
	socket_set(scm->socket.watch.fd, SOL_SOCKET, SO_KEEPALIVE, false);
	return error ? error : send_bytes(scm, rtu, sizeof(rtu));
}

static void answer_ready(struct watch *watch, uint32_t events)
{
	struct scm_connection *scm = scm_watched(watch);
	struct handshake *handshake = &scm->handshake;
	const int error = receive_message(scm);

	(void)events;
	/* With nobody listening, a connect to the socket's own port reaches itself. */
	if (!error && handshake->theirs.op == CM_REQ)
		handshake_end(handshake, EP_NO_LISTENER, NO_LISTENER);
	else if (!error)
		handshake_take_answer(handshake);
	else if (error == EPROTO)
		handshake_end(handshake, EP_REFUSED, "what listens there does not speak scm");
	else if (error == ECONNRESET)
		handshake_end(handshake, EP_REFUSED, NO_ANSWER);
	else if (error != EAGAIN)
		handshake_end(handshake, EP_UNREACHABLE, failure_describe(DAT_DTO_ERR_TRANSPORT));
}

static void report_connect_error(struct handshake *handshake, int error)
{
	if (error == ECONNREFUSED || error == ECONNRESET)
		handshake_end(handshake, EP_NO_LISTENER, NO_LISTENER);
	else
		handshake_end(handshake, EP_UNREACHABLE, strerror(error));
}

static void note_own_port(const struct scm_connection *scm)
{
	union address local = { .v6 = { 0 } };
	socklen_t size = sizeof(local);

	getsockname(scm->socket.watch.fd, &local.any, &size);
	scm->handshake.connection.vep->ep.local_qualifier = address_port(&local);
}

static void socket_connected(struct watch *watch, uint32_t events)
{
	struct scm_connection *scm = scm_watched(watch);
	/* While the connect is under way this gives EAGAIN, and if it failed, its error. */
	int error = send_ours(scm);

	(void)events;
	scm->handshake.connection.vep->ep.attempt.host_is_silent = error == EAGAIN;
	if (error == EAGAIN) {
		error = await(scm, EPOLLOUT, socket_connected);
	} else if (!error) {
		note_own_port(scm);
		scm->handshake.phase = PHASE_REQUEST_SENT;
		error = await(scm, EPOLLIN, answer_ready);
	}
	if (error)
		report_connect_error(&scm->handshake, error);
}

/* The consumer may take its time to answer, but its host may not fall silent. */
static void probe_while_waiting(int fd, const struct ia *ia)
{
	const int interval =
		MAX(MIN(ia->peer_timeout / (KEEPALIVE_PROBES + 2), KEEPALIVE_TIME_MAX), 1);

	socket_set(fd, IPPROTO_TCP, TCP_KEEPIDLE, interval);
	socket_set(fd, IPPROTO_TCP, TCP_KEEPINTVL, interval);
	socket_set(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
	socket_set(fd, SOL_SOCKET, SO_KEEPALIVE, true);
}

static void start_connecting(struct connection *connection, union address *remote,
			     DAT_CONN_QUAL qualifier, struct private_data data)
{
	struct scm_connection *scm = scm_of(connection);
	const int fd = scm->socket.watch.fd;

	*remote = address_with_port(remote, port_of(qualifier));
	handshake_prepare_request(&scm->handshake, data);
	/* The port that this gets must not keep a service point from listening there. */
	socket_set(fd, SOL_SOCKET, SO_REUSEADDR, true);
	probe_while_waiting(fd, ia_of(scm));
	if (socket_connect(fd, &remote->any, address_size(remote)) && errno != EINPROGRESS)
		report_connect_error(&scm->handshake, errno);
	else
		socket_connected(&scm->socket.watch, 0);
}

/* Takes over the socket. Returns NULL with errno set. */
static struct scm_connection *scm_new(struct verbs_ia *via, int fd)
{
	struct scm_connection *scm = fd < 0 ? NULL : calloc(1, sizeof(*scm));

	if (!scm) {
		fd_close(&fd);
		return NULL;
	}
	scm->handshake.connection.via = via;
	scm->handshake.send_rtu = send_rtu;
	scm->socket.watch.fd = fd;
	socket_set(fd, IPPROTO_TCP, TCP_NODELAY, true);
	return scm;
}

static struct connection *create(struct verbs_ia *via)
{
	struct scm_connection *scm =
		scm_new(via, socket_create(via->ia.address.any.sa_family, SOCK_STREAM));

	return scm ? &scm->handshake.connection : NULL;
}

/* The passive side. */

static void rtu_ready(struct watch *watch, uint32_t events)
{
	struct scm_connection *scm = scm_watched(watch);
	int error = receive_up_to(scm, WORD_SIZE);

	(void)events;
	if (error == EAGAIN || (!error && scm->received < WORD_SIZE))
		return;
	if (!error && (scm->input[2] || scm->input[3] != CM_RTU))
		error = EPROTO;
	if (!error)
		error = await(scm, EPOLLIN, peer_closed);
	if (error)
		handshake_end(&scm->handshake, EP_FAILED, REQUESTER_GONE);
	else
		handshake_establish(&scm->handshake);
}

static void rtu_overdue(struct timer *timer)
{
	handshake_end(container_of(timer, struct handshake, timer), EP_FAILED,
		      "the requester did not confirm the reply");
}

static void start_accepting(struct connection *connection, struct private_data data)
{
	struct scm_connection *scm = scm_of(connection);
	struct handshake *handshake = &scm->handshake;

	if (receive_up_to(scm, 1) != EAGAIN)
		handshake->phase = PHASE_OVER;
	if (!handshake_prepare_reply(handshake, data))
		return;

	int error = await(scm, EPOLLIN, rtu_ready);

	timer_start(handshake_timers(handshake), &handshake->timer,
		    ia_of(scm)->peer_timeout * SECONDS, rtu_overdue);
	if (!error)
		error = send_ours(scm);
	if (error)
		handshake_end(handshake, EP_FAILED, strerror(error));
}

static void reject(struct connection *connection, const struct private_data *data)
{
	struct scm_connection *scm = scm_of(connection);

	handshake_prepare_reject(&scm->handshake, data);
	send_ours(scm);
	scm_free(scm);
}

/* The peer's IA may listen at another address than its socket came from. */
static union address requester_address(const struct scm_connection *scm)
{
	const union address *claimed = &scm->handshake.theirs.address;
	union address seen = { .v6 = { 0 } }, address;
	socklen_t size = sizeof(seen);

	getpeername(scm->socket.watch.fd, &seen.any, &size);
	if (claimed->any.sa_family != seen.any.sa_family || address_is_wildcard(claimed))
		return seen;
	address_set(&address, &claimed->any);
	return address_with_port(&address, address_port(&seen));
}

static void request_routed(struct route_use *use, int error)
{
	struct scm_connection *scm = container_of(use, struct scm_connection, handshake.route);
	struct sp *sp = scm->pending.listener->owner;
	const union address address = requester_address(scm);

	(void)error;
	pending_leave(&scm->pending);
	if (!handshake_raise_request(&scm->handshake, sp, &address, address_port(&address)))
		reject(&scm->handshake.connection, NULL);
}

static void request_ready(struct watch *watch, uint32_t events)
{
	struct scm_connection *scm = scm_watched(watch);
	const struct sp *sp = scm->pending.listener->owner;
	int error = receive_message(scm);

	(void)events;
	if (error == EAGAIN && !await(scm, EPOLLIN, request_ready))
		return;
	if (!error && scm->handshake.theirs.op != CM_REQ)
		error = EPROTO;
	if (error == EPROTO)
		log_info("%s: dropping %s, a client of qualifier %llu that does not speak scm",
			 ia_name(ia_of(scm)), peer_describe(watch->fd).text,
			 (unsigned long long)sp->qualifier);
	if (error)
		scm_free(scm);
	else
		handshake_find_route(&scm->handshake, request_routed);
}

static void drop(struct pending *pending)
{
	scm_free(container_of(pending, struct scm_connection, pending));
}

static void take_client(struct listener *listener, int fd)
{
	const struct sp *sp = listener->owner;
	struct scm_connection *scm = scm_new(verbs_ia(sp->obj.ia), fd);

	if (!scm) {
		system_failure(ENOMEM, "accept a connection");
		return;
	}
	pending_enter(&scm->pending, listener, fd, drop);
	request_ready(&scm->socket.watch, 0);
}

static DAT_RETURN start_listening(struct verbs_sp *vsp)
{
	struct sp *sp = &vsp->sp;
	union address local =
		address_with_port(&sp->obj.ia->address, sp->any ? 0 : port_of(sp->qualifier));

	vsp->listener = listener_for(sp, take_client);

	const int error = listener_open_tcp(&vsp->listener, &local);

	if (error)
		return listen_failure(error, &local);
	if (sp->any)
		sp->qualifier = address_port(&local) - (DAT_CONN_QUAL)PORT_OFFSET;
	return DAT_SUCCESS;
}

static void stop_listening(struct verbs_sp *vsp)
{
	listener_close(&vsp->listener);
}

/* Either side. */

static void disconnect(struct connection *connection, struct verbs_ep *vep)
{
	static const uint8_t farewell[WORD_SIZE] = { 0, 0, 0xde, 0xad };
	struct scm_connection *scm = scm_of(connection);

	if (vep) {
		qp_stop(vep);
		qp_detach(vep, true);
		if (scm->handshake.phase == PHASE_ESTABLISHED)
			send_bytes(scm, farewell, sizeof(farewell));
	}
	scm_free(scm);
}

/*
 * As DAPL has it: the management network, or else IPoIB. An address that other hosts are unlikely
 * to reach comes after those, and loopback serves a host with none.
 */
static union address default_address(const struct interfaces *interfaces)
{
	union address address = { .v4 = { .sin_family = AF_INET,
					  .sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };
	unsigned best = 0;

	for (size_t i = 0; i < interfaces->count; i++) {
		const struct interface *item = &interfaces->items[i];
		const bool traits[] = { interface_has_carrier(item) &&
						!address_is_link_local(&item->address),
					strncmp(item->name, "ib", 2) != 0 };
		const unsigned merit = (unsigned)merit_of(traits, ARRAY_SIZE(traits));

		if (item->address.any.sa_family == AF_INET && merit > best &&
		    (item->flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP) {
			address = item->address;
			best = merit;
		}
	}
	return address;
}

static DAT_RETURN choose_address(struct ia *ia)
{
	const char *name = secure_getenv("DAPL_SCM_NETDEV");
	struct interfaces interfaces;
	DAT_RETURN ret = interfaces_read(&interfaces);

	if (ret != DAT_SUCCESS)
		return ret;
	if (name && *name) {
		if (!interface_index(name) || !interfaces_find(&interfaces, name, &ia->address))
			ret = ia_open_failure(
				ia, "DAPL_SCM_NETDEV=%.40s is not an interface with an address",
				name);
	} else if (!ia->address.any.sa_family) {
		ia->address = default_address(&interfaces);
	}
	interfaces_free(&interfaces);
	return ret;
}

static DAT_RETURN open_manager(struct verbs_ia *via)
{
	const DAT_RETURN ret = fabric_open(via);

	via->ia.addressing = &ip_addressing;
	via->ia.features.wire = "SCM";
	return ret == DAT_SUCCESS ? choose_address(&via->ia) : ret;
}

static bool lingers(const struct verbs_ia *via)
{
	return via->fabric->resolving;
}

const struct cm_ops scm_ops = {
	.open = open_manager,
	.lingers = lingers,
	.close = fabric_close,
	.listen = start_listening,
	.stop_listening = stop_listening,
	.create = create,
	.connect = start_connecting,
	.accept = start_accepting,
	.reject = reject,
	.disconnect = disconnect,
};
