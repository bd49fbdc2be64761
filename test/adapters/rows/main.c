// SPDX-License-Identifier: BSD-2-Clause
/* Checks every row of every profile, and each row once more with it turned off. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/adapters/rows/rows.h"

/* How a check's process exits. */
enum outcome {
	PRESENT = 10,
	ABSENT,
	NOT_COUNTED
};

struct trial {
	const struct profile *profile;
	const struct check *check;
	unsigned long value;
	enum {
		AS_LISTED,
		OVERRIDDEN,
		TURNED_OFF,
		ON_OTHER_DEVICE
	} mode;
};

static const struct profile no_profile = { .settings = settings_in_no_profile };
static struct ibv_device_attr limits_of[2];
static bool contrasted[ROW_COUNT];
static int passed, failed;

static const struct check *check_for(enum row row)
{
	const struct check *const tables[] = { limit_checks, transfer_checks, connection_checks };

	for (size_t i = 0; i < sizeof(tables) / sizeof(tables[0]); i++)
		for (const struct check *check = tables[i]; check->observe; check++)
			if (check->row == row)
				return check;
	return NULL;
}

static void set_environment(const struct trial *trial)
{
	const struct check *check = trial->check;
	const char *others = check->other_rows ? check->other_rows : "";
	char rows[128];

	snprintf(rows, sizeof(rows), "%s,%s=%lu", others, row_names[check->row],
		 trial->mode == TURNED_OFF ? 0 : trial->value);
	setenv("ADAPTER_ROWS", trial->mode == AS_LISTED && trial->profile->name ? others : rows, 1);
	if (trial->profile->name)
		setenv("ADAPTER_PROFILE", trial->profile->name, 1);
	if (trial->mode == ON_OTHER_DEVICE)
		setenv("ADAPTER_DEVICE", trial->profile->iwarp ? "rxe0" : "siw0", 1);
}

static enum outcome observe(const struct trial *trial)
{
	const struct check *check = trial->check;
	/* The real device may be stricter than a profile's limit, which then never acts. */
	const bool must_count =
		trial->mode == OVERRIDDEN || (trial->mode == AS_LISTED && !check->clear_value);

	alarm(4 * PATIENCE_MS / 1000);
	set_environment(trial);
	real_limits = limits_of[trial->profile->iwarp];
	fixture_open(trial->profile->iwarp);
	if (!check->observe(trial->value))
		return ABSENT;
	return must_count && !hits(row_names[check->row]) ? NOT_COUNTED : PRESENT;
}

/* Returns what is wrong, if anything. */
static const char *run(const struct trial *trial)
{
	const bool wanted = trial->mode == AS_LISTED || trial->mode == OVERRIDDEN;
	const pid_t child = fork();
	int status;

	if (!child)
		_exit(observe(trial));
	require(waitpid(child, &status, 0) == child);
	switch (WIFEXITED(status) ? WEXITSTATUS(status) : 0) {
	case PRESENT:
		return wanted ? NULL : "the effect is still there";
	case ABSENT:
		return wanted ? "the effect is missing" : NULL;
	case NOT_COUNTED:
		return "no hit was counted";
	default:
		return "the check could not be completed";
	}
}

static void report(const char *name, const char *problem)
{
	if (problem)
		printf("FAIL imitated %s: %s\n", name, problem);
	else
		printf("PASS imitated %s\n", name);
	*(problem ? &failed : &passed) += 1;
}

static void judge(struct trial trial)
{
	static const char *const modes[] = { "", ", overridden", ", turned off",
					     ", on another device" };
	char name[128];

	snprintf(name, sizeof(name), "%s %s=%lu%s",
		 trial.profile->name ? trial.profile->name : "(no profile)",
		 row_names[trial.check->row], trial.value, modes[trial.mode]);
	report(name, run(&trial));
}

static void check_profile(const struct profile *profile)
{
	for (const struct setting *setting = profile->settings; setting->source; setting++) {
		const struct check *check = check_for(setting->row);

		if (!check)
			continue;
		judge((struct trial){ profile, check, setting->value, AS_LISTED });
		if (contrasted[setting->row])
			continue;
		contrasted[setting->row] = true;

		const unsigned long value =
			check->clear_value ? check->clear_value : setting->value;

		if (check->clear_value)
			judge((struct trial){ profile, check, value, OVERRIDDEN });
		judge((struct trial){ profile, check, value, TURNED_OFF });
	}
}

static void query_real_devices(void)
{
	for (int iwarp = 0; iwarp < 2; iwarp++) {
		struct ibv_context *real = open_device(iwarp);

		require(real && !ibv_query_device(real, &limits_of[iwarp]));
		ibv_close_device(real);
	}
}

static void list_profiles(void)
{
	for (const struct profile *profile = profiles; profile->name; profile++)
		printf("%s\t%s\t%s\n", profile->name, profile->iwarp ? "iwarp" : "ib",
		       profile->family);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "--list")) {
		list_profiles();
		return 0;
	}
	if (argc > 1) {
		fprintf(stderr, "Usage: LD_PRELOAD=libtest-adapter.so %s [--list]\n", argv[0]);
		return 2;
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	query_real_devices();
	for (const struct profile *profile = profiles; profile->name; profile++)
		check_profile(profile);
	check_profile(&no_profile);
	judge((struct trial){ &no_profile, limit_checks, limit_checks->clear_value,
			      ON_OTHER_DEVICE });
	for (int row = 0; row < ROW_COUNT; row++)
		if (!contrasted[row])
			report(row_names[row], "the row has no check, or is listed nowhere");
	printf("%d passed, %d failed\n", passed, failed);
	return failed > 0;
}
