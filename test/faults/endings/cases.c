// SPDX-License-Identifier: BSD-2-Clause
/* Every way to end, at either end and at both, under every load. The seed chooses the timing. */
#include "test/faults/endings/plot.h"

static const struct way {
	struct row row;
	enum ending ending;
} ways[] = {
	{ ROW("graceful"), GRACEFUL }, { ROW("abrupt"), ABRUPT },
	{ ROW("ep_free"), EP_FREE },   { ROW("ia_close"), IA_CLOSE },
	{ ROW("exit"), EXIT },	       { ROW("exec"), EXEC },
	{ ROW("kill"), KILL },	       { ROW("stop_and_kill"), STOP_AND_KILL },
	{ ROW("cut"), CUT },
};

#define THAT_WAY ENDINGS

static const struct place {
	struct row row;
	enum ending initiator, target;
} places[] = {
	{ ROW("at_initiator"), THAT_WAY, STAYS },
	{ ROW("at_target"), STAYS, THAT_WAY },
	{ ROW("at_both"), THAT_WAY, THAT_WAY },
	{ ROW("as_target_drains"), THAT_WAY, GRACEFUL },
	{ ROW("as_initiator_drains"), GRACEFUL, THAT_WAY },
};

typedef void load_function(struct script *initiator, struct script *target);

static uint64_t random_state;

static uint64_t random_below(uint64_t limit)
{
	return mix(random_state++) % limit;
}

static void add(struct script *script, enum op op, size_t length)
{
	script->steps[script->count++] = (struct step){ op, length, mix(random_state++) };
}

/* Of any size class, and too long to match its pattern by chance. */
static void add_of_any_length(struct script *script, enum op op)
{
	add(script, op, 8 + random_below(400 * KIB >> random_below(3) * random_below(8)));
}

static void load_nothing(struct script *initiator, struct script *target)
{
	(void)initiator;
	(void)target;
}

static void load_unreceived_sends(struct script *initiator, struct script *target)
{
	while (initiator->count < STEPS / 2)
		add(initiator, SEND, SMALL);
	target->posts_late = true;
}

static void load_write_behind_sends(struct script *initiator, struct script *target)
{
	load_unreceived_sends(initiator, target);
	add(initiator, WRITE, SMALL);
}

/* The target holds only a part of it. */
static void load_half_sent(struct script *initiator, struct script *target)
{
	add(initiator, SEND, SMALL);
	add(initiator, SEND, 2 * MIB);
	target->posts_late = true;
}

static void load_writes(struct script *initiator, struct script *target)
{
	(void)target;
	while (initiator->count < STEPS)
		add_of_any_length(initiator, WRITE);
}

static void load_reads(struct script *initiator, struct script *target)
{
	(void)target;
	while (initiator->count < STEPS)
		add_of_any_length(initiator, READ);
}

static void load_shared_srq(struct script *initiator, struct script *target)
{
	load_unreceived_sends(initiator, target);
	target->shares_srq = true;
}

static void add_any_steps(struct script *script)
{
	for (uint64_t left = 1 + random_below(STEPS); left; left--)
		add_of_any_length(script, (enum op)(SEND + random_below(3)));
	script->posts_late = !random_below(3);
}

static void load_both_ways(struct script *initiator, struct script *target)
{
	add_any_steps(initiator);
	add_any_steps(target);
}

static struct script script_for(enum ending ending)
{
	const uint64_t longest_delay = 8 * (uint64_t)MILLISECOND >> random_below(10);

	return (struct script){ .ending = ending,
				.polls = random_below(2),
				.delay_to_posts = random_below(2) * random_below(longest_delay),
				.delay_to_ending = random_below(2) * random_below(longest_delay) };
}

static uint64_t run(load_function *load, enum ending at_initiator, enum ending at_target)
{
	struct script initiator = script_for(at_initiator), target = script_for(at_target);

	load(&initiator, &target);
	return random_below(2) ? plot_run(&initiator, &target) : plot_run(&target, &initiator);
}

static void run_case(load_function *load, const struct way *way, const struct place *place)
{
	random_state = mix(settings.seed) + (way - ways) * 100000 + (place - places) * 1000;
	run(load, place->initiator == THAT_WAY ? way->ending : place->initiator,
	    place->target == THAT_WAY ? way->ending : place->target);
}

#define LOADS(X)              \
	X(nothing)            \
	X(unreceived_sends)   \
	X(write_behind_sends) \
	X(half_sent)          \
	X(writes)             \
	X(reads)              \
	X(shared_srq)         \
	X(both_ways)

#define CASES_OF(name)                                                                         \
	MATRIX(ending, name, ways, places, NONE, RELIED_ON,                                    \
	       "However a connection ends, no success is false, and no loss goes unreported.") \
	{                                                                                      \
		run_case(load_##name, row, column);                                            \
	}

LOADS(CASES_OF)

/* A cut takes seconds, so it is rare. */
static enum ending any_ending(void)
{
	return random_below(300) ? (enum ending)(GRACEFUL + random_below(CUT - GRACEFUL)) : CUT;
}

#define FUNCTION_OF(name) load_##name,

CASE(soak, random_endings, NONE, RELIED_ON,
     "Under any load, any two endings at any time leave no success false and no loss unreported.")
{
	static load_function *const loads[] = { LOADS(FUNCTION_OF) };
	const uint64_t end = now() + soak_time();
	uint64_t count = 0, bytes = 0;

	do {
		random_state = mix(settings.seed) + (count << 32);

		const enum ending one = any_ending();
		const enum ending other =
			random_below(2) ? any_ending() : (enum ending)random_below(2);
		load_function *load =
			random_below(2) ? load_both_ways : loads[random_below(ARRAY_SIZE(loads))];

		/* For the report of a failure. */
		printf("%llu: endings %d and %d\n", (unsigned long long)count++, one, other);
		fflush(stdout);
		bytes += random_below(2) ? run(load, one, other) : run(load, other, one);
	} while (now() < end);
	soak_report(count, "endings", bytes);
}
