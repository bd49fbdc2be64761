// SPDX-License-Identifier: BSD-2-Clause
/* The registry through the public API, over the provider of provider.c. */
#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <dat2/dat_ib_extensions.h>
#include <dat2/dat_registry.h>

#include "test/unit/unit.h"

#define FOREIGN "libtest-foreign.so"
#define OURS "libtest-ours.so"
#define SOFT "libdapple-soft.so.2"
#define LINE(name, kind, library, parameters) \
	name " " kind " default " library " t.1.0 " parameters "\n"
#define ENTRY(name, library, parameters) LINE(name, "u2.0 nonthreadsafe", library, parameters)
#define NOT_FOUND(subtype) DAT_ERROR(DAT_PROVIDER_NOT_FOUND, subtype)
#define IS(type, status) (DAT_GET_TYPE(status) == (type))

static DAT_RETURN open_as(char *name, DAT_IA_HANDLE *ia, DAT_UINT32 minor, DAT_BOOLEAN safe)
{
	DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;

	return dat_ia_openv(name, 8, &evd, ia, 2, minor, safe);
}

static DAT_IA_HANDLE must_open(char *name)
{
	DAT_IA_HANDLE ia;

	REQUIRE(open_as(name, &ia, 0, DAT_FALSE) == DAT_SUCCESS);
	return ia;
}

static bool has_parameters(DAT_IA_HANDLE ia, const char *parameters)
{
	DAT_IA_ATTR attr;
	DAT_HANDLE number;

	return dat_ia_query(ia, &number, DAT_IA_ALL, &attr, 0, NULL) == DAT_SUCCESS &&
	       number == ia && !strcmp(attr.adapter_name, parameters);
}

static bool said_once(const char *words)
{
	const char *said = unit_stderr();

	return count_lines(said) == 1 && strstr(said, words);
}

static bool exits_cleanly(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && !status;
}

TEST(registry, lists_in_file_order)
{
	DAT_PROVIDER_INFO info[3], *list[] = { &info[0], &info[1], &info[2], NULL };
	DAT_COUNT count;

	unit_use_conf(ENTRY("z", OURS, "1") ENTRY("z", OURS, "2") "broken\n" LINE(
		"a", "u1.2 threadsafe", OURS, "3") ENTRY("m", OURS, "4"));
	CU_ASSERT(IS(DAT_INVALID_PARAMETER, dat_registry_list_providers(0, &count, NULL)) &&
		  count == 3);
	CU_ASSERT(dat_registry_list_providers(2, &count, list) == DAT_SUCCESS && count == 2);
	CU_ASSERT(!strcmp(info[0].ia_name, "z") && !strcmp(info[1].ia_name, "a"));
	CU_ASSERT(info[1].dapl_version_major == 1 && info[1].dapl_version_minor == 2 &&
		  info[1].is_thread_safe);
	CU_ASSERT(dat_registry_list_providers(4, &count, list) == DAT_SUCCESS && count == 3);
	CU_ASSERT(IS(DAT_INVALID_PARAMETER, dat_registry_list_providers(3, &count, list + 1)));
	CU_ASSERT(IS(DAT_INVALID_PARAMETER, dat_registry_list_providers(3, NULL, list)));
	CU_ASSERT(said_once("dat.conf:3: "));
}

TEST(registry, failed_opens_say_why)
{
	static const struct {
		char *name;
		DAT_UINT32 minor;
		DAT_BOOLEAN safe;
		DAT_RETURN status;
		const char *words;
	} cases[] = {
		{ "typo", 0, 0, NOT_FOUND(DAT_NAME_NOT_REGISTERED),
		  "dat.conf, which has: ia old absent" },
		{ "old", 0, 0, NOT_FOUND(DAT_MAJOR_NOT_FOUND),
		  "version 1.2, and the program needs 2.0" },
		{ "ia", 1, 0, NOT_FOUND(DAT_MINOR_NOT_FOUND),
		  "version 2.0, and the program needs 2.1" },
		{ "ia", 0, 1, NOT_FOUND(DAT_THREAD_SAFETY_NOT_FOUND),
		  "dat.conf:1: the entry is nonthreadsafe" },
		{ "absent", 0, 0, NOT_FOUND(DAT_NAME_NOT_REGISTERED),
		  "dat.conf:3: cannot load libabsent.so" },
		{ "libc", 0, 0, NOT_FOUND(DAT_NAME_NOT_REGISTERED), "not a DAT provider" },
		{ "refused", 0, 0, NOT_FOUND(DAT_NAME_NOT_REGISTERED), "parameters \"refuse\"" },
		{ "dead", 0, 0, DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_DEVICE),
		  "DAT_RESOURCE_DEVICE" },
		{ "spare", 0, 0, NOT_FOUND(DAT_NAME_NOT_REGISTERED), "nondefault" },
	};
	DAT_IA_HANDLE ia;

	unit_use_conf(ENTRY("ia", FOREIGN, "1") LINE("old", "u1.2 nonthreadsafe", FOREIGN,
						     "1") ENTRY("absent", "libabsent.so", "1")
			      ENTRY("libc", "libc.so.6", "1") ENTRY("refused", FOREIGN, "refuse")
				      ENTRY("dead", FOREIGN,
					    "dead") "spare u2.0 threadsafe nondefault x t.1.0 1\n");
	/* Often enough that a rate limit would show. */
	for (size_t round = 0; round < 10 * ARRAY_SIZE(cases); round++) {
		const size_t i = round % ARRAY_SIZE(cases);

		CU_ASSERT(open_as(cases[i].name, &ia, cases[i].minor, cases[i].safe) ==
			  cases[i].status);
		CU_ASSERT(said_once(cases[i].words));
	}
}

TEST(registry, unreadable_file_is_named_and_tried_again)
{
	DAT_IA_HANDLE ia;

	setenv("DAT_OVERRIDE", "missing", 1);
	CU_ASSERT(IS(DAT_PROVIDER_NOT_FOUND, open_as("ia", &ia, 0, DAT_FALSE)));
	CU_ASSERT(said_once("missing (from DAT_OVERRIDE): No such file"));
	setenv("DAT_OVERRIDE", ".", 1);
	CU_ASSERT(IS(DAT_PROVIDER_NOT_FOUND, open_as("ia", &ia, 0, DAT_FALSE)));
	CU_ASSERT(said_once("Is a directory"));
	unit_use_conf(ENTRY("ia", OURS, "1"));
	must_open("ia");
}

TEST(registry, repeated_entries_are_fallbacks)
{
	unit_use_conf(ENTRY("ia", "libabsent.so", "1") ENTRY("ia", FOREIGN, "refuse")
			      ENTRY("ia", FOREIGN, "dead") ENTRY("ia", LIBRARIES "/" OURS, "good")
				      ENTRY("ia", OURS, "late"));
	CU_ASSERT(has_parameters(must_open("ia"), "good"));
	CU_ASSERT(has_parameters(must_open("ia"), "good"));
	CU_ASSERT(!*unit_stderr());
}

TEST(registry, compatible_entries_serve_after_exact_ones)
{
	DAT_IA_HANDLE ia;

	unit_use_conf(ENTRY("ours", OURS, "1") LINE("newer", "u2.3 threadsafe", FOREIGN, "2") LINE(
		"both", "u2.0 threadsafe", FOREIGN, "safe") ENTRY("both", OURS, "exact"));
	CU_ASSERT(open_as("ours", &ia, 0, DAT_TRUE) == DAT_SUCCESS);
	CU_ASSERT(has_parameters(must_open("newer"), "2"));
	CU_ASSERT(has_parameters(must_open("both"), "exact"));
	CU_ASSERT(open_as("both", &ia, 0, DAT_TRUE) == DAT_SUCCESS && has_parameters(ia, "safe"));
}

static bool opens_at(DAT_BOOLEAN safe, const char *address)
{
	DAT_IA_HANDLE ia;
	DAT_IA_ATTR attr;

	return open_as("twin", &ia, 0, safe) == DAT_SUCCESS &&
	       dat_ia_query(ia, NULL, DAT_IA_ALL, &attr, 0, NULL) == DAT_SUCCESS &&
	       ((const struct sockaddr_in *)(void *)attr.ia_address_ptr)->sin_addr.s_addr ==
		       inet_addr(address);
}

TEST(registry, entries_of_one_name_keep_their_parameters)
{
	unit_use_conf(LINE("twin", "u2.0 nonthreadsafe", SOFT, "127.0.0.2")
			      LINE("twin", "u2.0 threadsafe", SOFT, "127.0.0.3"));
	for (int round = 0; round < 2; round++) {
		CU_ASSERT(opens_at(DAT_FALSE, "127.0.0.2"));
		CU_ASSERT(opens_at(DAT_TRUE, "127.0.0.3"));
	}
}

TEST(registry, ia_numbers_are_translated_or_refused)
{
	DAT_HANDLE_TYPE type;
	DAT_EVENT event;
	DAT_HANDLE pz;

	unit_use_conf(ENTRY("ia", OURS, "1"));

	DAT_IA_HANDLE ia = must_open("ia");

	CU_ASSERT(dat_get_handle_type(ia, &type) == DAT_SUCCESS && type == DAT_HANDLE_TYPE_IA);
	CU_ASSERT(dat_extension_op(ia, 0, &type) == DAT_SUCCESS && type == DAT_HANDLE_TYPE_IA);
	CU_ASSERT(IS(DAT_INVALID_HANDLE, dat_evd_dequeue(ia, &event)));
	CU_ASSERT(IS(DAT_INVALID_HANDLE, dat_ep_free(ia)) &&
		  IS(DAT_INVALID_HANDLE, dat_ep_free(NULL)));
	CU_ASSERT(IS(DAT_NOT_IMPLEMENTED, dat_pz_create(ia, &pz))); /* an empty slot */
	CU_ASSERT(IS(DAT_INVALID_STATE, dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG)));
	CU_ASSERT(dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);
	CU_ASSERT(must_open("ia") != ia);
	CU_ASSERT(IS(DAT_INVALID_HANDLE, dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG)));
	CU_ASSERT(IS(DAT_INVALID_HANDLE, dat_pz_create(ia, &pz)));
	CU_ASSERT(IS(DAT_INVALID_HANDLE, dat_get_handle_type(ia, &type)));
}

TEST(registry, query_only_open)
{
	DAT_IA_HANDLE ia;

	unit_use_conf(ENTRY("ia", OURS, "dead") ENTRY("ia", OURS, "1"));
	REQUIRE(dat_ib_open_query("ia", &ia, 0, NULL, 0, NULL) == DAT_SUCCESS);
	CU_ASSERT(has_parameters(ia, "1"));
	CU_ASSERT(dat_ib_close_query(ia) == DAT_SUCCESS);
	CU_ASSERT(IS(DAT_INVALID_HANDLE, dat_ib_close_query(ia)));
	CU_ASSERT(IS(DAT_INVALID_PARAMETER, dat_ib_open_query(NULL, &ia, 0, NULL, 0, NULL)));
	CU_ASSERT(IS(DAT_INVALID_PARAMETER, dat_ib_open_query("ia", NULL, 0, NULL, 0, NULL)));
}

static DAT_HA_RELATIONSHIP relationship(char *first, char *second)
{
	DAT_HA_RELATIONSHIP answer;

	REQUIRE(dat_registry_providers_related(first, second, &answer) == DAT_SUCCESS);
	return answer;
}

TEST(registry, open_ias_say_whether_they_are_related)
{
	DAT_HA_RELATIONSHIP answer;

	unit_use_conf(ENTRY("a", OURS, "b") ENTRY("b", OURS, "c") ENTRY("c", OURS, "b"));
	CU_ASSERT(relationship("a", "b") == DAT_HA_UNKNOWN);
	must_open("a");
	CU_ASSERT(relationship("b", "a") == DAT_HA_TRUE && relationship("a", "c") == DAT_HA_FALSE);
	must_open("b");
	CU_ASSERT(relationship("a", "b") == DAT_HA_CONFLICTING);
	CU_ASSERT(IS(DAT_PROVIDER_NOT_FOUND, dat_registry_providers_related("a", "x", &answer)));
}

static DAT_PROVIDER own_table;
static DAT_PROVIDER *own_ia = &own_table;

static DAT_RETURN own_open(DAT_NAME_PTR name, DAT_COUNT qlen, DAT_EVD_HANDLE *evd,
			   DAT_IA_HANDLE *ia)
{
	(void)name, (void)qlen, (void)evd;
	*ia = &own_ia;
	return DAT_SUCCESS;
}

TEST(registry, provider_registers_without_a_file)
{
	DAT_PROVIDER_INFO info = { .ia_name = "own", .dapl_version_major = 2 }, listed,
			  *list = &listed;
	DAT_COUNT count;

	setenv("DAT_OVERRIDE", "missing", 1);
	own_table.ia_open_func = own_open;
	CU_ASSERT(dat_registry_add_provider(&own_table, &info) == DAT_SUCCESS);
	CU_ASSERT(dat_registry_remove_provider(&own_table, &info) == DAT_SUCCESS);
	CU_ASSERT(IS(DAT_PROVIDER_NOT_FOUND, dat_registry_remove_provider(&own_table, &info)));
	CU_ASSERT(dat_registry_add_provider(&own_table, &info) == DAT_SUCCESS);
	CU_ASSERT(
		IS(DAT_PROVIDER_ALREADY_REGISTERED, dat_registry_add_provider(&own_table, &info)));
	CU_ASSERT(!dat_registry_list_providers(1, &count, &list) && count == 1 &&
		  !strcmp(listed.ia_name, "own"));
	must_open("own");
	CU_ASSERT(IS(DAT_PROVIDER_IN_USE, dat_registry_remove_provider(&own_table, &info)));
	CU_ASSERT(!*unit_stderr());
}

static void *open_and_close(void *name)
{
	for (int i = 0; i < 300; i++) {
		DAT_IA_HANDLE ia = must_open(name);

		REQUIRE(has_parameters(ia, "1") &&
			dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS);
	}
	return NULL;
}

TEST(registry, threads_open_and_close_at_once)
{
	pthread_t threads[4];

	unit_use_conf(ENTRY("ia", OURS, "1"));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		REQUIRE(!pthread_create(&threads[i], NULL, open_and_close, "ia"));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CU_ASSERT(!pthread_join(threads[i], NULL));
}

/* The parent then exits with the lock still held, which must not hang either. */
TEST(registry, child_opens_while_a_thread_of_its_parent_is_inside)
{
	pthread_t thread;
	sigset_t stalled;
	int number;

	unit_use_conf(ENTRY("stalls", FOREIGN, "stall") ENTRY("ia", OURS, "1"));
	sigemptyset(&stalled);
	sigaddset(&stalled, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &stalled, NULL);
	REQUIRE(!pthread_create(&thread, NULL, open_and_close, "stalls") &&
		!sigwait(&stalled, &number));

	const pid_t child = fork();

	if (!child) {
		alarm(20);
		_exit(!has_parameters(must_open("ia"), "1"));
	}
	CU_ASSERT(exits_cleanly(child));
}

TEST(registry, old_provider_loads_under_rtld_local)
{
	unit_use_conf(ENTRY("ia", FOREIGN, "1"));

	/* The test's process ends with the program's status. */
	execl(LOCAL_OPEN, LOCAL_OPEN, NULL);
	REQUIRE(errno == ENOEXEC);
	unit_skip("this machine cannot start a program of the test's architecture");
}
