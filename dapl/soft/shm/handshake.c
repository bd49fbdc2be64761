// SPDX-License-Identifier: BSD-2-Clause
/* Setting up a channel: a request that brings the segment, and a reply, on a local socket. */
#include <errno.h>
#include <stdio.h>
#include <sys/un.h>

#include "dapl/os/peer.h"
#include "dapl/soft/shm/channel.h"
#include "dat/common/log.h"

/* Ends of different layouts or word sizes never meet, and so use TCP. */
#define LAYOUT_VERSION 2

struct message {
	union address address; /* of the requester's IA */
	uint32_t accepted;
	uint32_t size;
	uint8_t data[REJECTION_MAX];
};

union descriptor_room {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

/* An abstract name, which belongs to the network namespace and goes with its socket. */
static socklen_t name_of(const union address *address, struct sockaddr_un *out)
{
	const uint32_t scope = address->any.sa_family == AF_INET6 ? address->v6.sin6_scope_id : 0;

	*out = (struct sockaddr_un){ .sun_family = AF_UNIX };

	const int length = snprintf(out->sun_path + 1, sizeof(out->sun_path) - 1,
				    "dapple/%d.%zu/%u/%s/%u", LAYOUT_VERSION, sizeof(void *),
				    geteuid(), address_describe(address).text, scope);

	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

/* Takes over the socket. Anyone can use any abstract name, so this checks who has. */
static struct channel *channel_if_same_user(struct soft_ia *sia, int fd)
{
	if (peer_is_user(fd, geteuid()))
		return channel_new(sia, fd, peer_process(fd));
	fd_close(&fd);
	return NULL;
}

static bool send_message(const struct channel *channel, bool accepted, struct private_data data,
			 int fd)
{
	struct message message;
	union descriptor_room room = { .header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
						   .cmsg_level = SOL_SOCKET,
						   .cmsg_type = SCM_RIGHTS } };
	const struct msghdr header = {
		.msg_iov = &(struct iovec){ &message, sizeof(message) },
		.msg_iovlen = 1,
		.msg_control = fd < 0 ? NULL : &room,
		.msg_controllen = fd < 0 ? 0 : sizeof(room),
	};

	memset(&message, 0, sizeof(message));
	message.address = channel->link.sia->ia.address;
	message.accepted = accepted;
	message.size = (uint32_t)data.size;
	if (data.size)
		memcpy(message.data, data.bytes, data.size);
	memcpy(CMSG_DATA(&room.header), &fd, sizeof(fd));
	return socket_send_message(channel_fd(channel), &header) > 0;
}

/* Returns 0, EAGAIN or another errno. Given fd, sets it to the descriptor that came, or to -1. */
static int receive_message(const struct channel *channel, struct message *message, int *fd)
{
	union descriptor_room room = { 0 };
	struct msghdr header = {
		.msg_iov = &(struct iovec){ message, sizeof(*message) },
		.msg_iovlen = 1,
		.msg_control = fd ? &room : NULL,
		.msg_controllen = fd ? CMSG_LEN(sizeof(*fd)) : 0,
	};

	fds_lock_for_new();

	const ssize_t count = socket_receive_message(channel_fd(channel), &header);

	if (fd)
		*fd = room.header.cmsg_type == SCM_RIGHTS
			      ? fd_own(*(int *)(void *)CMSG_DATA(&room.header))
			      : -1;
	fds_unlock();
	if (count <= 0)
		return count ? errno : ECONNRESET;
	if (count != sizeof(*message) || (header.msg_flags & MSG_TRUNC) ||
	    message->size > (message->accepted ? PRIVATE_DATA_MAX : sizeof(message->data)))
		return EPROTO;
	return fd && (header.msg_flags & MSG_CTRUNC) ? EMFILE : 0;
}

static void establish(struct channel *channel, struct private_data data)
{
	ENGINE_SCOPE(channel->link.engine);

	link_establish(&channel->link, channel_start(channel), data);
}

/* The active side. */

/* Whatever has kept the listener from sharing memory, it only closes. */
static void turn_to_tcp(struct ep *ep)
{
	log_info("%s: %s does not share memory; using TCP", ia_name(ep_ia(ep)),
		 ep_describe_peer(ep).text);
	link_close(ep);
	if (tcp_connect(ep, NULL) != DAT_SUCCESS)
		ep_report(ep, EP_REFUSED, NO_ANSWER);
}

static void reply_ready(struct watch *watch, uint32_t events)
{
	struct channel *channel = channel_watched(watch);
	struct message reply;
	const int error = receive_message(channel, &reply, NULL);

	(void)events;
	if (error == EAGAIN)
		return;
	if (error)
		turn_to_tcp(channel->link.ep);
	else if (reply.accepted)
		establish(channel, (struct private_data){ reply.data, reply.size });
	else
		ep_report_rejection(channel->link.ep,
				    (struct private_data){ reply.data, reply.size });
}

static bool send_request(struct channel *channel, const struct ep *ep)
{
	int fd;
	struct segment *segment = sealed_create("dapple", sizeof(*segment), &fd);

	if (!segment)
		return false;
	channel_use_segment(channel, segment, true);
	channel->own->reads_out = (uint32_t)ep->attr.max_rdma_read_out;
	channel->own->reads_in = (uint32_t)ep->attr.max_rdma_read_in;

	const bool sent =
		!socket_watch(&channel->link.socket, &channel->link.sia->handshakes.poller, EPOLLIN,
			      reply_ready) &&
		send_message(channel, true,
			     (struct private_data){ ep->private_data, ep->private_data_size }, fd);

	fd_close(&fd);
	return sent;
}

/* Returns a socket that is connected to the peer's listener, or -1. */
static int reach_listener(const struct ep *ep)
{
	struct sockaddr_un name;
	const socklen_t size = name_of(&ep->remote, &name);
	int fd = socket_create(AF_UNIX, SOCK_SEQPACKET);

	if (fd >= 0 && socket_connect(fd, (struct sockaddr *)&name, size))
		fd_close(&fd);
	return fd;
}

/* Takes over the socket. */
static bool request_sharing(struct ep *ep, int fd)
{
	struct channel *channel = channel_if_same_user(soft_ia(ep_ia(ep)), fd);

	if (!channel)
		return false;
	if (!send_request(channel, ep)) {
		log_info(
			"%s: cannot share memory with %s (%s); using TCP", ia_name(ep_ia(ep)),
			address_text_with_pid(address_describe(&ep->remote), channel->link.peer_pid)
				.text,
			strerror(errno));
		channel_free(channel);
		return false;
	}
	link_attach(&channel->link, ep);
	return true;
}

static bool look_again(struct ep *ep)
{
	const int fd = reach_listener(ep);

	return fd >= 0 && request_sharing(ep, fd);
}

/*
 * A listener that is just starting opens its local socket and then its port. So if the SYN has
 * found the port, a second look finds the socket.
 */
DAT_RETURN shm_connect(struct ep *ep)
{
	const int fd = reach_listener(ep);

	if (fd < 0)
		return tcp_connect(ep, look_again);
	return request_sharing(ep, fd) ? DAT_SUCCESS : tcp_connect(ep, NULL);
}

/* The passive side. */

void channel_accept(struct link *link, struct ep *ep, struct private_data data)
{
	struct channel *channel = channel_of(link);

	if (send_message(channel, true, data, -1))
		establish(channel, (struct private_data){ 0 });
	else
		ep_report(ep, EP_FAILED, REQUESTER_GONE);
}

void channel_reject(struct link *link, struct private_data data)
{
	send_message(channel_of(link), false, data, -1);
	channel_free(channel_of(link));
}

/* Returns 0, EAGAIN or another errno. */
static int receive_request(struct channel *channel, struct message *request, union address *remote)
{
	int fd;
	int error = receive_message(channel, request, &fd);

	if (!error && (!request->accepted || !address_set(remote, &request->address.any)))
		error = EPROTO;

	struct segment *segment = error ? NULL : segment_map(fd);

	if (segment)
		channel_use_segment(channel, segment, false);
	else if (!error)
		error = errno == EAGAIN ? ENOMEM : errno;
	fd_close(&fd);
	return error;
}

static void request_ready(struct watch *watch, uint32_t events)
{
	struct channel *channel = channel_watched(watch);
	struct sp *sp = channel->pending.listener->owner;
	struct message request;
	union address remote;
	const int error = receive_request(channel, &request, &remote);

	(void)events;
	if (error == EAGAIN &&
	    !socket_watch(&channel->link.socket, &sp->obj.ia->poller, EPOLLIN, request_ready))
		return;
	if (error) {
		log_info("%s: cannot share memory with %s, a client of qualifier %llu: %s",
			 ia_name(sp->obj.ia), peer_describe(watch->fd).text,
			 (unsigned long long)sp->qualifier, strerror(error));
		channel_free(channel);
		return;
	}
	pending_leave(&channel->pending);
	socket_unwatch(&channel->link.socket);
	if (cr_arrive(sp, &channel->link,
		      &(struct requester){ remote, address_port(&remote), false,
					   channel->peer->reads_out, channel->peer->reads_in,
					   channel->link.peer_pid },
		      (struct private_data){ request.data, request.size }) != DAT_SUCCESS)
		channel_reject(&channel->link, (struct private_data){ 0 });
}

static void drop(struct pending *pending)
{
	channel_free(container_of(pending, struct channel, pending));
}

static void take_client(struct listener *listener, int fd)
{
	const struct sp *sp = listener->owner;
	struct channel *channel = channel_if_same_user(soft_ia(sp->obj.ia), fd);

	if (!channel)
		return;
	pending_enter(&channel->pending, listener, fd, drop);
	request_ready(&channel->link.socket.watch, 0);
}

int shm_listen(struct listener *listener, struct sp *sp, const union address *local)
{
	struct sockaddr_un name;
	const socklen_t size = name_of(local, &name);

	*listener = listener_for(sp, take_client);
	return listener_open(listener, SOCK_SEQPACKET, (struct sockaddr *)&name, size);
}
