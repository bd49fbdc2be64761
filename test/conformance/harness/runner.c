/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/conformance/harness/runner.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dat/common/compat.h"
#include "test/conformance/harness/settings.h"

enum {
	ACTIVE,
	PASSIVE,
	ROLES
};
enum {
	CASE_TIME_LIMIT = 30 * SECOND,
	KILL_TIME_LIMIT = 5 * SECOND
};

struct process {
	pid_t pid;
	bool ended;
	siginfo_t end;
};

struct job {
	const struct test_case *test;	 /* NULL while the slot is free */
	struct process processes[ROLES]; /* the active one leads the group */
	struct role_record *records;
	int roles;
	bool passive; /* its only process is the passive side */
	int output;
	uint64_t started, deadline;
	bool killed, timed_out;
};

static sigset_t original_mask;

static bool is_active(const struct job *job, int role)
{
	return role == ACTIVE && !job->passive;
}

static void start_role(struct job *job, int role, const int links[ROLES])
{
	pid_t runner = getpid(), group = job->processes[ACTIVE].pid;
	pid_t pid = fork();

	if (pid < 0)
		err(EXIT_CANNOT_RUN, "cannot start a process for %s", job->test->name);
	/* Both do this, so that the group exists whichever runs first. */
	setpgid(pid, group);
	if (pid) {
		job->processes[role].pid = pid;
		return;
	}

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != runner)
		_exit(EXIT_FAILURE);
	sigprocmask(SIG_SETMASK, &original_mask, NULL);
	signal(SIGPIPE, SIG_DFL); /* an inherited SIG_IGN would hide a provider's SIGPIPE */
	capture_begin(job->output);
	if (job->roles == ROLES)
		close(links[!role]);
	role_run(job->test, is_active(job, role), links[role], &job->records[role]);
}

static uint64_t time_limit(const struct job *job)
{
	double scale = settings.timeout_scale;

	for (int role = 0; role < job->roles; role++)
		scale = MAX(scale, job->records[role].timeout_scale);
	return (uint64_t)(CASE_TIME_LIMIT * scale);
}

/* Both sides run here, unless there is a link to the other. */
static void job_start(struct job *job, const struct test_case *test, int link, bool passive)
{
	int links[ROLES] = { link, -1 };

	*job = (struct job){ .test = test,
			     .roles = case_has_peer(test) && link < 0 ? ROLES : 1,
			     .passive = passive,
			     .started = now() };
	job->deadline = job->started + scaled(CASE_TIME_LIMIT);
	job->records = mmap(NULL, ROLES * sizeof(*job->records), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	job->output = capture_open();
	if (job->records == MAP_FAILED || job->output < 0 ||
	    (job->roles == ROLES && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, links)))
		err(EXIT_CANNOT_RUN, "cannot prepare %s", test->name);

	fflush(NULL);
	start_role(job, ACTIVE, links);
	if (job->roles == ROLES)
		start_role(job, PASSIVE, links);
	for (int role = 0; role < ROLES; role++)
		if (links[role] >= 0)
			close(links[role]);
}

static void job_kill(struct job *job)
{
	if (job->killed)
		return;
	kill(-job->processes[ACTIVE].pid, SIGKILL);
	job->killed = true;
	job->deadline = now() + KILL_TIME_LIMIT;
}

static bool was_killed(const struct process *process)
{
	return !process->ended ||
	       (process->end.si_code == CLD_KILLED && process->end.si_status == SIGKILL);
}

static bool role_passed(const struct job *job, int role)
{
	const struct process *process = &job->processes[role];
	enum role_state state = job->records[role].state;

	return state == ROLE_DIED_ON_PURPOSE ||
	       (state == ROLE_PASSED && process->end.si_code == CLD_EXITED &&
		!process->end.si_status);
}

/* Leaves ended processes unreaped, so that the group's id stays ours to signal. */
static bool job_is_over(struct job *job)
{
	bool running = false;

	for (int role = 0; role < job->roles; role++) {
		struct process *process = &job->processes[role];

		if (!process->ended &&
		    !waitid(P_PID, (id_t)process->pid, &process->end, WEXITED | WNOHANG | WNOWAIT))
			process->ended = process->end.si_pid != 0;
		if (!process->ended)
			running = true;
		else if (!role_passed(job, role))
			job_kill(job);
	}
	if (!job->killed)
		job->deadline = job->started + time_limit(job);
	if (!running || now() < job->deadline)
		return !running;
	if (job->killed)
		return true; /* stuck in the kernel: go on without it */
	job->timed_out = true;
	job_kill(job);
	return false;
}

/* From below the tree's test/, wherever that was built. */
static const char *source_of(const struct family *family)
{
	const char *path = family->file;

	for (const char *at; (at = strstr(path, "test/"));)
		path = at + strlen("test/");
	return path;
}

static void explain_role(const struct job *job, int role, FILE *out)
{
	const struct role_record *record = &job->records[role];
	const struct process *process = &job->processes[role];
	const char *which = is_active(job, role) ? "active" : "passive";
	const char *file = job->test->family->file ? source_of(job->test->family) : NULL;

	if (case_has_peer(job->test))
		fprintf(out, "side:     %s\n", which);
	if (record->phase != PHASE_RULE)
		fprintf(out, "error:    in %s, so the rule was not judged\n",
			phase_name(record->phase));
	else if (file)
		fprintf(out, "reached:  %s:%d%s%s\n", file,
			record->line ? record->line : job->test->family->line,
			record->helper[0] ? ", and then " : "", record->helper);
	if (record->state == ROLE_FAILED)
		fprintf(out, "%s\n", record->detail);
	else if (record->state == ROLE_ABANDONED)
		fputs("actual:   the other side ended early\n", out);
	else if (job->timed_out && was_killed(process))
		fprintf(out, "actual:   still running after %g s\n",
			(double)time_limit(job) / SECOND);
	else if (process->end.si_code == CLD_EXITED)
		fprintf(out, "actual:   the process exited with status %d\n",
			process->end.si_status);
	else
		fprintf(out, "actual:   the process died: %s%s\n",
			strsignal(process->end.si_status), record->crash);
}

/* Whether the role ended only because the other one did. */
static bool is_bystander(const struct job *job, int role)
{
	enum role_state state = job->records[role].state;

	if (state == ROLE_FAILED || state == ROLE_SKIPPED)
		return false;
	return state == ROLE_ABANDONED || (!job->timed_out && was_killed(&job->processes[role]));
}

/* A side that runs on another host may be the one that makes the checks. */
static bool checked_nothing(const struct job *job)
{
	if (case_has_peer(job->test) && job->roles != ROLES)
		return false;
	return !job->records[ACTIVE].has_own_check && !job->records[PASSIVE].has_own_check;
}

static enum verdict job_judge(const struct job *job, FILE *out, enum phase *phase)
{
	const char *skip_reason = NULL;
	int passed = 0, failed = 0;
	/* The side that failed first comes first, as the other's failure often follows from it. */
	const int first = job->records[PASSIVE].failed_at < job->records[ACTIVE].failed_at;

	for (int i = 0; i < job->roles; i++) {
		const int role = (first + i) % job->roles;

		if (role_passed(job, role)) {
			passed++;
		} else if (job->records[role].state == ROLE_SKIPPED) {
			skip_reason = job->records[role].detail;
		} else if (!is_bystander(job, role)) {
			explain_role(job, role, out);
			*phase = failed++ ? MIN(*phase, job->records[role].phase)
					  : job->records[role].phase;
		}
	}
	if (passed == job->roles && checked_nothing(job)) {
		fputs("check:    the case itself\nexpected: a check of its own\nactual:   none\n",
		      out);
		return VERDICT_FAIL;
	}
	if (passed == job->roles)
		return VERDICT_PASS;
	if (!failed && skip_reason) {
		fputs(skip_reason, out);
		return VERDICT_SKIP;
	}
	for (int role = 0; !failed && role < job->roles; role++)
		if (!role_passed(job, role))
			explain_role(job, role, out);
	return VERDICT_FAIL;
}

static void job_release(struct job *job)
{
	job_kill(job); /* whatever the case forked */
	for (int role = 0; role < job->roles; role++)
		waitpid(job->processes[role].pid, NULL, WNOHANG);
	munmap(job->records, ROLES * sizeof(*job->records));
	close(job->output);
	job->test = NULL;
}

static bool job_finish(struct job *job, result_handler *handle)
{
	char detail[DETAIL_SIZE] = "", output[OUTPUT_SIZE] = "";
	struct result result = { .test = job->test,
				 .abandoned = job->records[ACTIVE].state == ROLE_ABANDONED,
				 .seed = settings.seed,
				 .microseconds = now() - job->started,
				 .detail = detail,
				 .output = output };
	FILE *out = fmemopen(detail, sizeof(detail) - 1, "w");

	if (!out || !capture_read(job->output, output))
		err(EXIT_CANNOT_RUN, "cannot collect the result of %s", job->test->name);
	result.verdict = job_judge(job, out, &result.phase);
	fclose(out);
	job_release(job);
	return handle(&result);
}

static void release_all(struct job *jobs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (jobs[i].test)
			job_release(&jobs[i]);
}

/* Sleeps until a process ends or a time limit passes. An interrupt ends the run here. */
static void await_change(struct job *jobs, size_t count, const sigset_t *signals)
{
	uint64_t start = now(), deadline = UINT64_MAX;

	for (size_t i = 0; i < count; i++)
		if (jobs[i].test && jobs[i].deadline < deadline)
			deadline = jobs[i].deadline;

	uint64_t left = deadline > start ? deadline - start : 0;
	struct timespec timeout = { (time_t)(left / SECOND), (long)(left % SECOND) * 1000 };
	int number = sigtimedwait(signals, NULL, &timeout);

	if (number < 0 || number == SIGCHLD)
		return;
	release_all(jobs, count);
	errx(EXIT_CANNOT_RUN, "stopped early: %s", strsignal(number));
}

static sigset_t hold_signals(void)
{
	sigset_t signals;

	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, &original_mask);
	return signals;
}

bool runner_run(const struct test_case *const *tests, size_t count, result_handler *handle)
{
	const sigset_t signals = hold_signals();
	struct job jobs[settings.jobs];
	size_t started = 0, finished = 0;
	bool go_on = true;

	memset(jobs, 0, sizeof(jobs));
	while (go_on && finished < count) {
		for (size_t i = 0; i < settings.jobs && started < count; i++)
			if (!jobs[i].test)
				job_start(&jobs[i], tests[started++], -1, false);
		await_change(jobs, settings.jobs, &signals);
		for (size_t i = 0; go_on && i < settings.jobs; i++) {
			if (jobs[i].test && job_is_over(&jobs[i])) {
				go_on = job_finish(&jobs[i], handle);
				finished++;
			}
		}
	}
	release_all(jobs, settings.jobs);
	sigprocmask(SIG_SETMASK, &original_mask, NULL);
	return go_on;
}

void runner_run_side(const struct test_case *test, bool active, int link, result_handler *handle)
{
	const sigset_t signals = hold_signals();
	struct job job;

	job_start(&job, test, link, !active);
	do
		await_change(&job, 1, &signals);
	while (!job_is_over(&job));
	job_finish(&job, handle);
	sigprocmask(SIG_SETMASK, &original_mask, NULL);
}
