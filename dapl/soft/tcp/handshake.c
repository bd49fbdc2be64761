// SPDX-License-Identifier: BSD-2-Clause
/* Setting up a connection: TCP, then MPA's request and reply, then the initiator's first frame. */
#include <endian.h>
#include <errno.h>

#include "dapl/os/peer.h"
#include "dapl/soft/tcp/stream.h"
#include "dat/common/compat.h"
#include "dat/common/log.h"

/* MPA has the initiator send first. One that has no such rule has settled in by now. */
#define RTR_TIME (200 * MILLISECONDS)

enum {
	/* A listener that dies closes too, and its successor should not be offered less for that.
	 */
	CLOSES_BEFORE_REVISION_1 = 2
};

enum reading {
	READING_ON,
	READING_DONE,
	READING_CLOSED,
	READING_SILENCE,
	READING_NONSENSE,
};

static int watch_handshake(struct stream *stream, uint32_t events,
			   void (*ready)(struct watch *watch, uint32_t events))
{
	return socket_watch(&stream->link.socket, &stream_ia(stream)->poller, events, ready);
}

static int await_handshake(struct stream *stream,
			   void (*ready)(struct watch *watch, uint32_t events))
{
	return socket_watch(&stream->link.socket, &stream->link.sia->handshakes.poller, EPOLLIN,
			    ready);
}

static bool is_enhanced(const struct mpa_options *options)
{
	return options->revision == MPA_REVISION && (options->flags & MPA_ENHANCED);
}

/* A fresh socket takes this little at once. Returns 0 or an errno. */
static int send_start(const struct stream *stream, const char *key,
		      const struct mpa_options *options, struct private_data data)
{
	const struct mpa_depths depths = { htobe16(options->ird), htobe16(options->ord) };
	const size_t depths_size = is_enhanced(options) ? sizeof(depths) : 0;
	struct mpa_start start = {
		.flags = options->flags,
		.revision = options->revision,
		.private_data_size = htobe16((uint16_t)(depths_size + data.size)),
	};
	uint8_t bytes[CARRY_SIZE], *end = bytes;

	memcpy(start.key, key, sizeof(start.key));
	end = mempcpy(end, &start, sizeof(start));
	end = mempcpy(end, &depths, depths_size);
	if (data.size)
		end = mempcpy(end, data.bytes, data.size);

	const ssize_t sent = socket_send(stream_fd(stream), bytes, (size_t)(end - bytes), 0);

	if (sent < 0)
		return errno;
	return sent == end - bytes ? 0 : ENOBUFS;
}

static enum reading parse_start(const struct stream *stream, struct mpa_options *options,
				struct private_data *data)
{
	const struct mpa_start *start = (const void *)stream->carry;
	const struct mpa_depths *depths = (const void *)(start + 1);

	*options = (struct mpa_options){ .revision = start->revision, .flags = start->flags };
	*data = (struct private_data){ depths, be16toh(start->private_data_size) };
	if (!options->revision || options->revision > MPA_REVISION)
		return READING_NONSENSE;
	if (!is_enhanced(options) || ((options->flags & MPA_REJECT) && !data->size))
		return READING_DONE;
	if (data->size < sizeof(*depths))
		return READING_NONSENSE;
	options->ird = be16toh(depths->ird);
	options->ord = be16toh(depths->ord);
	*data = (struct private_data){ depths + 1, data->size - sizeof(*depths) };
	return READING_DONE;
}

/* Reads no further than the request or reply, as frames may follow it. */
static enum reading read_start(struct stream *stream, const char *key, struct mpa_options *options,
			       struct private_data *data)
{
	const struct mpa_start *start = (const void *)stream->carry;

	for (;;) {
		size_t size = sizeof(*start);

		if (stream->carried >= size)
			size += be16toh(start->private_data_size);
		if (size > CARRY_SIZE ||
		    memcmp(start->key, key, MIN(stream->carried, sizeof(start->key))) != 0)
			return READING_NONSENSE;
		if (stream->carried == size)
			return parse_start(stream, options, data);

		const ssize_t count =
			socket_receive(stream_fd(stream), stream->carry + stream->carried,
				       size - stream->carried, 0);

		if (!count || (count < 0 && errno == ECONNRESET))
			return READING_CLOSED;
		if (count < 0)
			return errno == EAGAIN ? READING_ON : READING_SILENCE;
		stream->carried += (size_t)count;
	}
}

/* Within one host there is no wire to corrupt a frame. */
static uint8_t crc_wish(const struct stream *stream)
{
	const enum setting setting = (enum setting)stream->link.sia->options.crc;
	const union address *peer = &stream->link.ep->remote;
	const bool is_local =
		address_is_loopback(peer) || address_same_host(peer, &stream_ia(stream)->address);

	return setting == SETTING_ON || (setting == SETTING_AUTO && !is_local) ? MPA_CRC : 0;
}

static void agree(struct stream *stream, const struct mpa_options *ours,
		  const struct mpa_options *theirs)
{
	struct link *link = &stream->link;
	const uint32_t peer_takes = theirs->ird & MPA_DEPTH_MASK;

	stream->with_crc = (ours->flags | theirs->flags) & MPA_CRC;
	link_agree(link, peer_takes == MPA_DEPTH_OF_EXTENDED ? VERSION_EXTENDED : VERSION_IWARP);
	link->response_limit = MAX(ours->ird & MPA_DEPTH_MASK, FETCHES_MAX);
	if (is_enhanced(theirs)) {
		link->fetch_limit = MIN(link->fetch_limit, peer_takes);
		link->ep->peer_reads = (DAT_COUNT)peer_takes;
	}
	link->may_probe = link->peer.gives_receipts ||
			  (link->fetch_limit && link->ep->attr.max_rdma_read_out);
}

static void terminate(struct stream *stream, enum fault fault)
{
	stream->link.fault = fault;
	stream_send_terminate(stream);
}

static void establish(struct stream *stream, struct private_data data)
{
	const int error = stream_start(stream);

	if (error)
		stream->link.fault = FAULT_HANDSHAKE;
	link_establish(&stream->link, error, data);
}

/* The active side. */

static const char *reply_objection(const struct mpa_options *reply, struct private_data data)
{
	if (reply->flags & MPA_MARKERS)
		return "the peer needs MPA markers, which are not supported";
	if (data.size > PRIVATE_DATA_MAX)
		return "the peer's private data is longer than max_private_data_size";
	return NULL;
}

/* Tells the responder that it may send. False if it takes no sign that we can give. */
static bool send_rtr(struct stream *stream, const struct mpa_options *reply)
{
	struct link *link = &stream->link;
	const unsigned ord = reply->ord & MPA_DEPTH_MASK;
	const unsigned version = (ord & MPA_ORD_VERSION_MASK) >> MPA_ORD_VERSION_SHIFT;

	if (link->version == VERSION_EXTENDED && version >= VERSION_NOTICES &&
	    (ord & ~(unsigned)(MPA_ORD_VERSION_MASK | MPA_ORD_WIDE_WINDOW)) ==
		    MPA_ORD_OF_VERSIONED) {
		link_agree(link, version);
		flow_open(link);
		flow_set_peer_window(&link->flow,
				     ord & MPA_ORD_WIDE_WINDOW ? WINDOW_MAX : WINDOW_MIN);
		stream_send_own(stream, notice_of(NOTICE_HELLO,
						  (uint64_t)link->version << HELLO_VERSION_SHIFT |
							  link->flow.window));
	} else if (!(reply->ird & MPA_PEER_TO_PEER) || (reply->ord & MPA_RTR_WRITE)) {
		/* Its key goes unchecked, but some adapters refuse 0. */
		stream_send_own(stream, (struct fragment){ VERB_WRITE, true, .key = SINK_KEY });
	} else if (reply->ord & MPA_RTR_READ) {
		link->awaits_rtr_answer = true;
		link->cursor.fetches++;
		stream_send_own(stream, (struct fragment){ VERB_READ, true, .key = SINK_KEY,
							   .read.sink_key = SINK_KEY });
	} else {
		return false;
	}
	return true;
}

static void take_acceptance(struct stream *stream, const struct mpa_options *reply,
			    struct private_data data)
{
	const char *objection = reply_objection(reply, data);

	agree(stream, &stream->request, reply);
	if (!objection && send_rtr(stream, reply)) {
		establish(stream, data);
		return;
	}
	terminate(stream, objection ? FAULT_HANDSHAKE : FAULT_NO_RTR);
	ep_report(stream->link.ep, EP_REFUSED,
		  objection ? objection : fault_describe(FAULT_NO_RTR));
}

static DAT_RETURN dial(struct ep *ep, unsigned closes, tcp_diversion *divert);

/* RFC 6581: a responder that knows only revision 1 closes on seeing another. */
static void take_close(struct stream *stream)
{
	struct ep *ep = stream->link.ep;
	const unsigned closes = stream->closes + 1;

	if (stream->carried || stream->request.revision != MPA_REVISION) {
		ep_report(ep, EP_REFUSED, NO_ANSWER);
		return;
	}
	log_info("%s: %s has closed without an answer; trying %s", ia_name(ep_ia(ep)),
		 address_describe(&ep->remote).text,
		 closes < CLOSES_BEFORE_REVISION_1 ? "again" : "MPA's revision 1");
	link_close(ep);
	if (dial(ep, closes, NULL) != DAT_SUCCESS)
		ep_report(ep, EP_REFUSED, NO_ANSWER);
}

static void reply_ready(struct watch *watch, uint32_t events)
{
	struct stream *stream = stream_watched(watch);
	struct ep *ep = stream->link.ep;
	ENGINE_SCOPE(stream->link.engine);
	struct private_data data;
	struct mpa_options reply;
	uint8_t kept[CARRY_SIZE];
	const enum reading reading = read_start(stream, MPA_REPLY_KEY, &reply, &data);

	(void)events;
	if (reading == READING_CLOSED)
		take_close(stream);
	if (reading == READING_SILENCE)
		ep_report(ep, EP_UNREACHABLE, failure_describe(DAT_DTO_ERR_TRANSPORT));
	if (reading == READING_NONSENSE)
		ep_report(ep, EP_REFUSED, "what listens there does not speak iWARP");
	if (reading != READING_DONE)
		return;

	/* A report may free the stream. */
	data.bytes = memcpy(kept, data.bytes, data.size);
	if (reply.flags & MPA_REJECT)
		ep_report_rejection(ep, data);
	else
		take_acceptance(stream, &reply, data);
}

/* Notes the EP's own port. With nobody listening, a connect to that very port reaches itself. */
static bool take_own_port(const struct stream *stream)
{
	const union address *remote = &stream->link.ep->remote;
	union address local = { .v6 = { 0 } };
	socklen_t size = sizeof(local);

	getsockname(stream_fd(stream), &local.any, &size);
	stream->link.ep->local_qualifier = address_port(&local);
	return address_port(&local) != address_port(remote) || !address_same_host(&local, remote);
}

static void report_connect_error(struct ep *ep, int error)
{
	if (error == ECONNREFUSED || error == ECONNRESET)
		ep_report(ep, EP_NO_LISTENER, NO_LISTENER);
	else if (error == EINVAL && address_is_loopback(&ep_ia(ep)->address))
		ep_report(ep, EP_UNREACHABLE,
			  "this IA is on loopback; use one that is on the network");
	else if (error == EADDRNOTAVAIL)
		ep_report(ep, EP_UNREACHABLE,
			  "the IA's address is gone, or it has run out of ports");
	else
		ep_report(ep, EP_UNREACHABLE, strerror(error));
}

static void connect_ready(struct watch *watch, uint32_t events)
{
	struct stream *stream = stream_watched(watch);
	struct ep *ep = stream->link.ep;
	/* While the connect is under way this gives EAGAIN, and if it failed, its error. */
	int error = send_start(stream, MPA_REQUEST_KEY, &stream->request,
			       (struct private_data){ ep->private_data, ep->private_data_size });

	(void)events;
	ep->attempt.host_is_silent = error == EAGAIN;
	if (error == EAGAIN)
		error = watch_handshake(stream, EPOLLOUT, connect_ready);
	else if (!error && !take_own_port(stream))
		error = ECONNREFUSED;
	else if (!error)
		error = await_handshake(stream, reply_ready);
	if (error)
		report_connect_error(ep, error);
}

/* Returns 0 or an errno. */
static int send_syn(int fd, const union address *local, const union address *remote)
{
	/* The port that this gets must not keep a service point from listening there. */
	socket_set(fd, SOL_SOCKET, SO_REUSEADDR, true);
	socket_set(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, true);
	if (bind(fd, &local->any, address_size(local)) ||
	    (socket_connect(fd, &remote->any, address_size(remote)) && errno != EINPROGRESS))
		return errno;
	return 0;
}

static DAT_RETURN dial(struct ep *ep, unsigned closes, tcp_diversion *divert)
{
	const uint8_t revision = closes < CLOSES_BEFORE_REVISION_1 ? MPA_REVISION : 1;
	const union address *local = &ep_ia(ep)->address;
	struct stream *stream =
		stream_new(soft_ia(ep_ia(ep)), socket_create(local->any.sa_family, SOCK_STREAM));

	if (!stream)
		return system_failure(errno, "connect to %s", address_describe(&ep->remote).text);

	const int error = send_syn(stream_fd(stream), local, &ep->remote);

	if (!error && divert && divert(ep)) {
		stream_free(stream);
		return DAT_SUCCESS;
	}
	link_attach(&stream->link, ep);
	stream->closes = closes;
	stream->request = (struct mpa_options){
		.revision = revision,
		.flags = (revision == MPA_REVISION ? MPA_ENHANCED : 0) | crc_wish(stream),
		.ird = MPA_PEER_TO_PEER | MPA_DEPTH_OF_EXTENDED,
		.ord = (uint16_t)(MPA_RTR_WRITE | MPA_RTR_READ | stream->link.fetch_limit),
	};
	if (error)
		report_connect_error(ep, error);
	else
		connect_ready(&stream->link.socket.watch, 0);
	return DAT_SUCCESS;
}

DAT_RETURN tcp_connect(struct ep *ep, tcp_diversion *divert)
{
	return dial(ep, 0, divert);
}

/* The passive side. */

static struct mpa_options reply_to(const struct mpa_options *request, uint8_t flags)
{
	struct mpa_options reply = { .revision = request->revision, .flags = flags };
	const bool extended = (request->ird & MPA_DEPTH_MASK) == MPA_DEPTH_OF_EXTENDED;

	if (!is_enhanced(request))
		return reply;
	reply.flags |= MPA_ENHANCED;
	reply.ird = extended ? MPA_DEPTH_OF_EXTENDED : MAX(request->ord & MPA_DEPTH_MASK, 1);
	if (request->ird & MPA_PEER_TO_PEER) {
		const bool only_by_read = (request->ord & ~MPA_DEPTH_MASK) == MPA_RTR_READ;

		reply.ird |= MPA_PEER_TO_PEER;
		reply.ord = only_by_read ? MPA_RTR_READ : MPA_RTR_WRITE;
	}
	return reply;
}

void stream_reject(struct link *link, struct private_data data)
{
	struct stream *stream = stream_of(link);
	const struct mpa_options reply = reply_to(&stream->request, MPA_REJECT);

	send_start(stream, MPA_REPLY_KEY, &reply, data);
	stream_free(stream);
}

/* Positive if the initiator has sent a frame, 0 if it has gone, and negative if neither. */
static int peek(const struct stream *stream)
{
	char byte;
	const ssize_t count = socket_receive(stream_fd(stream), &byte, 1, MSG_PEEK);

	return count < 0 && errno != EAGAIN ? 0 : (int)count;
}

static void rtr_ready(struct watch *watch, uint32_t events)
{
	struct stream *stream = stream_watched(watch);
	ENGINE_SCOPE(stream->link.engine);
	const int seen = peek(stream);

	(void)events;
	if (seen > 0)
		establish(stream, (struct private_data){ 0 });
	else if (!seen)
		ep_report(stream->link.ep, EP_FAILED, REQUESTER_GONE);
}

/* The ORD of the reply. */
static uint16_t reads_to_offer(struct stream *stream)
{
	const struct mpa_options *request = &stream->request;
	struct link *link = &stream->link;

	if (link->version == VERSION_EXTENDED && (request->ird & MPA_PEER_TO_PEER) &&
	    (request->ord & MPA_RTR_WRITE) && (request->ord & MPA_RTR_READ)) {
		link_agree(link, VERSION_NOTICES); /* until the initiator has chosen */
		flow_open(link);
		return MPA_ORD_OF_VERSIONED | VERSION_LATEST << MPA_ORD_VERSION_SHIFT |
		       (link->flow.window == WINDOW_MAX ? MPA_ORD_WIDE_WINDOW : 0);
	}
	if ((request->ird & MPA_DEPTH_MASK) == MPA_DEPTH_LEFT_TO_CONSUMER)
		return MPA_DEPTH_LEFT_TO_CONSUMER;
	return (uint16_t)link->fetch_limit;
}

static void stop_awaiting_rtr(struct timer *timer)
{
	struct stream *stream = container_of(timer, struct stream, rtr_timer);

	stream->awaiting_rtr = false;
	stream_transmit(&stream->link);
}

void stream_accept(struct link *link, struct ep *ep, struct private_data data)
{
	struct stream *stream = stream_of(link);
	struct mpa_options reply =
		reply_to(&stream->request, (stream->request.flags & MPA_CRC) | crc_wish(stream));

	agree(stream, &reply, &stream->request);
	reply.ord |= reads_to_offer(stream);
	stream->awaiting_rtr = true;
	if (!peek(stream) || send_start(stream, MPA_REPLY_KEY, &reply, data)) {
		ep_report(ep, EP_FAILED, REQUESTER_GONE);
		return;
	}
	if (!(reply.ird & MPA_PEER_TO_PEER)) {
		timer_start(engine_timers(link->engine), &stream->rtr_timer, RTR_TIME,
			    stop_awaiting_rtr);
		establish(stream, (struct private_data){ 0 });
		return;
	}

	const int error = await_handshake(stream, rtr_ready);

	if (error)
		ep_report(ep, EP_FAILED, strerror(error));
}

/* 0 for the values that are no depth. */
static uint32_t depth_of(uint16_t field)
{
	const uint32_t depth = field & MPA_DEPTH_MASK;

	return depth < MPA_DEPTH_OF_EXTENDED ? depth : 0;
}

static void request_ready(struct watch *watch, uint32_t events)
{
	struct stream *stream = stream_watched(watch);
	struct sp *sp = stream->pending.listener->owner;
	union address remote;
	socklen_t size = sizeof(remote);
	struct private_data data;
	const enum reading reading = read_start(stream, MPA_REQUEST_KEY, &stream->request, &data);

	(void)events;
	if (reading == READING_ON && !watch_handshake(stream, EPOLLIN, request_ready))
		return;
	if (reading == READING_NONSENSE)
		log_info("%s: dropping %s, a client of qualifier %llu that does not speak iWARP",
			 ia_name(sp->obj.ia), peer_describe(watch->fd).text,
			 (unsigned long long)sp->qualifier);
	memset(&remote, 0, sizeof(remote));
	if (reading != READING_DONE || getpeername(watch->fd, &remote.any, &size)) {
		stream_free(stream);
		return;
	}
	pending_leave(&stream->pending);
	socket_unwatch(&stream->link.socket);
	if ((stream->request.flags & MPA_MARKERS) || data.size > PRIVATE_DATA_MAX)
		log_warn(
			"%s: refusing %s: it needs MPA markers, or has over %d bytes of private data",
			ia_name(sp->obj.ia), address_describe(&remote).text, PRIVATE_DATA_MAX);
	else if (cr_arrive(sp, &stream->link,
			   &(struct requester){ remote, address_port(&remote), false,
						depth_of(stream->request.ord),
						depth_of(stream->request.ird), 0 },
			   data) == DAT_SUCCESS)
		return;
	stream_reject(&stream->link, (struct private_data){ 0 });
}

static void drop(struct pending *pending)
{
	stream_free(container_of(pending, struct stream, pending));
}

static void take_client(struct listener *listener, int fd)
{
	const struct sp *sp = listener->owner;
	struct stream *stream = stream_new(soft_ia(sp->obj.ia), fd);

	if (!stream) {
		system_failure(ENOMEM, "accept a connection");
		return;
	}
	pending_enter(&stream->pending, listener, fd, drop);
	request_ready(&stream->link.socket.watch, 0);
}

int tcp_listen(struct listener *listener, struct sp *sp, union address *local)
{
	*listener = listener_for(sp, take_client);
	return listener_open_tcp(listener, local);
}
