/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding the IAs of this network namespace, and asking each for its snapshot. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test/tools/datstat/stat.h"
#include "test/tools/support/side_channel.h"

#define PATIENCE_MS 3000
#define RECORDS_MAX (UINT64_C(1) << 24)
#define END_TEXT(field) ((field)[sizeof(field) - 1] = '\0')

void enter_network_of(pid_t pid)
{
	const struct text path = text_format("/proc/%d/ns/net", pid);
	struct stat ours, theirs;

	if (stat("/proc/self/ns/net", &ours) || stat(path.text, &theirs) ||
	    ours.st_ino == theirs.st_ino)
		return;

	const int fd = open(path.text, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || setns(fd, CLONE_NEWNET))
		err(EXIT_FAILURE, "process %d is in another network namespace; run datstat there",
		    pid);
	close(fd);
}

/* The first line of a file about a process, or nothing. */
static struct text process_file(pid_t pid, const char *name)
{
	FILE *file = fopen(text_format("/proc/%d/%s", pid, name).text, "re");
	struct text line = { "" };

	if (file && fgets(line.text, sizeof(line.text), file))
		line.text[strcspn(line.text, "\n")] = '\0';
	if (file)
		fclose(file);
	return line;
}

bool process_is_stopped(pid_t pid)
{
	const struct text status = process_file(pid, "stat");
	const char *name_end = strrchr(status.text, ')');

	return name_end && name_end[1] && (name_end[2] == 'T' || name_end[2] == 't');
}

static void end_texts(const struct snapshot *answer)
{
	END_TEXT(answer->ia->name);
	END_TEXT(answer->ia->device);
	END_TEXT(answer->ia->address);
	for (uint64_t i = 0; i < answer->ia->eps; i++) {
		END_TEXT(answer->eps[i].peer);
		END_TEXT(answer->eps[i].carrier);
	}
	for (uint64_t i = 0; i < answer->ia->endings; i++) {
		END_TEXT(answer->endings[i].peer);
		END_TEXT(answer->endings[i].reason);
	}
}

/* Each record starts with its handle. */
static int by_handle(const void *a, const void *b)
{
	const uint64_t *first = a, *second = b;

	return (*first > *second) - (*first < *second);
}

/* Returns why there is no answer, or NULL. */
static const char *ask(int fd, struct view *view)
{
	static const char silent[] =
		"it does not answer: it is frozen, is closing, has no descriptor left, or has a thread that is held up inside a DAT call";
	struct snapshot_ia head;
	struct text error;

	if (view->is_stopped)
		return "it is stopped, by a signal or a debugger, so its peers wait too; kill -CONT lets it go on";
	if (!side_channel_send(fd, "?", 1, &error) ||
	    !side_channel_receive(fd, &head, sizeof(head), PATIENCE_MS, &error))
		return silent;
	if ((head.listeners | head.eps | head.srqs | head.evds | head.endings) >= RECORDS_MAX)
		return "its answer makes no sense";

	const size_t size = (size_t)snapshot_size(&head);
	struct snapshot_ia *records = malloc(size);

	if (!records)
		err(EXIT_USAGE, NULL);
	*records = head;
	if (!side_channel_receive(fd, records + 1, size - sizeof(head), PATIENCE_MS, &error)) {
		free(records);
		return silent;
	}
	view->answer = snapshot_at(records);
	view->time_ns = clock_ns();
	end_texts(&view->answer);
	qsort(view->answer.eps, head.eps, sizeof(struct snapshot_ep), by_handle);
	qsort(view->answer.evds, head.evds, sizeof(struct snapshot_evd), by_handle);
	return NULL;
}

static void add_view(struct sample *sample, const struct view *view)
{
	sample->views = realloc(sample->views, (sample->count + 1) * sizeof(*view));
	if (!sample->views)
		err(EXIT_USAGE, NULL);
	sample->views[sample->count++] = *view;
}

/* Anyone can take any abstract name, so only the kernel is believed about whose it is. */
static void visit(struct sample *sample, const char *name, pid_t wanted)
{
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct view view = { .socket.sun_family = AF_UNIX };
	struct ucred owner;
	socklen_t size = sizeof(owner);

	if (fd < 0)
		err(EXIT_USAGE, "cannot make a socket");
	snprintf(view.socket.sun_path + 1, sizeof(view.socket.sun_path) - 1, "%.100s", name);
	view.socket_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 +
				       strlen(view.socket.sun_path + 1));
	if (!connect(fd, (struct sockaddr *)&view.socket, view.socket_size) &&
	    !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &owner, &size)) {
		const bool is_ours = owner.uid == geteuid() || !geteuid();
		const bool is_wanted = !wanted || owner.pid == wanted;

		view.pid = owner.pid;
		view.command = process_file(view.pid, "comm");
		view.is_stopped = process_is_stopped(view.pid);
		if (is_ours && view.is_stopped)
			sample->stopped_neighbour = view.pid;
		sample->was_refused |= is_wanted && !is_ours;
		if (is_wanted && is_ours) {
			view.silence = ask(fd, &view);
			add_view(sample, &view);
		}
	}
	close(fd);
}

/* Within a process, names sort by the time of the open. */
static int by_pid(const void *a, const void *b)
{
	const struct view *first = a, *second = b;

	if (first->pid != second->pid)
		return first->pid < second->pid ? -1 : 1;
	return strverscmp(first->socket.sun_path + 1, second->socket.sun_path + 1);
}

/* All of it is read first, as each visit adds sockets to the table. */
static char *read_socket_table(void)
{
	FILE *table = fopen("/proc/self/net/unix", "re");
	char *text = NULL;
	size_t size = 0;

	if (!table || getdelim(&text, &size, '\0', table) < 0)
		err(EXIT_USAGE, "cannot read /proc/net/unix");
	fclose(table);
	return text;
}

struct sample sample_take(pid_t pid, const struct sample *before)
{
	static const char is_listening[] = " 00010000 0001 01 ";
	char *table = read_socket_table(), *rest = table;
	struct sample sample = { 0 };

	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *name = strstr(line, " @" SNAPSHOT_SOCKET_PREFIX);

		if (name && strstr(line, is_listening))
			visit(&sample, name + strlen(" @"), pid);
	}
	free(table);
	if (sample.count)
		qsort(sample.views, sample.count, sizeof(struct view), by_pid);
	for (size_t i = 0; before && before->count && i < sample.count; i++) {
		struct view *view = &sample.views[i];
		const struct view *earlier =
			bsearch(view, before->views, before->count, sizeof(*view), by_pid);

		view->before = earlier && !earlier->silence && !view->silence ? earlier : NULL;
	}
	return sample;
}

void sample_free(struct sample *sample)
{
	for (size_t i = 0; i < sample->count; i++)
		free(sample->views[i].answer.ia);
	free(sample->views);
}

const struct snapshot_ep *ep_before(const struct view *view, const struct snapshot_ep *ep)
{
	const struct snapshot *then = view->before ? &view->before->answer : NULL;

	return then ? bsearch(ep, then->eps, then->ia->eps, sizeof(*ep), by_handle) : NULL;
}

const struct snapshot_evd *evd_before(const struct view *view, const struct snapshot_evd *evd)
{
	const struct snapshot *then = view->before ? &view->before->answer : NULL;

	return then ? bsearch(evd, then->evds, then->ia->evds, sizeof(*evd), by_handle) : NULL;
}

/* A count that has fallen is that of a new EP with an old handle. */
static double growth(uint64_t now, uint64_t then)
{
	return (double)(now >= then ? now - then : now);
}

struct rates ep_rates(const struct view *view, const struct snapshot_ep *ep)
{
	const struct snapshot_ep *then = ep_before(view, ep);

	if (!then)
		return (struct rates){ 0 };

	const double seconds = (double)(view->time_ns - view->before->time_ns) / NS_PER_SECOND;

	return (struct rates){
		growth(ep->requests_completed, then->requests_completed) / seconds,
		growth(ep->messages_received, then->messages_received) / seconds,
		growth(ep->bytes_sent + ep->bytes_written, then->bytes_sent + then->bytes_written) /
			seconds,
		growth(ep->bytes_read + ep->bytes_received,
		       then->bytes_read + then->bytes_received) /
			seconds,
	};
}
