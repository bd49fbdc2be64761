/* SPDX-License-Identifier: BSD-2-Clause */
/* datinfo: tries the entries of dat.conf, and says what is wrong with those that do not work. */
#ifndef TEST_TOOLS_DATINFO_INFO_H
#define TEST_TOOLS_DATINFO_INFO_H

#include "dat/conf.h"
#include "test/tools/support/describe.h"

#define VERBS "libdapple-verbs.so.2"
#define SOFT "libdapple-soft.so.2"

#define SET_TEXT(field, ...) snprintf(field, sizeof(field), __VA_ARGS__)

enum cause {
	CAUSE_NONE,
	CAUSE_NO_CONF,
	CAUSE_BROKEN_LINE,
	CAUSE_UNKNOWN_NAME,
	CAUSE_NOT_USED,
	CAUSE_LIBRARY,
	CAUSE_PARAMETERS,
	CAUSE_NO_DEVICE,
	CAUSE_NO_MANAGER,
	CAUSE_PORT_DOWN,
	CAUSE_NO_ADDRESS,
	CAUSE_PERMISSION,
	CAUSE_LOCKED_MEMORY,
	CAUSE_CROSS_MEMORY,
	CAUSE_UNREACHABLE,
	CAUSE_PROVIDER,
	CAUSES,
};

enum {
	ATTRIBUTES_MAX = 32
};

struct attribute {
	char name[64], value[64];
};

/* An entry that works may still have a cause, for what limits it. */
struct finding {
	bool works;
	enum cause cause;
	char problem[2048];
	char cure[1024]; /* empty if that of the cause will do */

	bool opens;
	struct text address;
	DAT_IA_ATTR ia;
	char provider[DAT_NAME_MAX_LENGTH];
	DAT_COUNT private_data_max;
	size_t attribute_count;
	struct attribute attributes[ATTRIBUTES_MAX];
};

/* cause.c */
const char *cause_name(enum cause cause);
const char *cause_cure(enum cause cause);
/* Sets the cause and the cure from the problem, which is what the libraries said of a failed open.
 */
void diagnose(struct finding *finding);

/*
 * probe.c: opens the entry by itself, in another process. The finding lasts until the next probe.
 */
const struct finding *probe(const struct conf_entry *entry);
void print_conf_line(FILE *out, const struct conf_entry *entry);

/* unused.c: for an entry that the registry passes over. The finding lasts until the next. */
const struct finding *explain_unused(const struct conf_entry *entry);

/* report.c. Problems that belong to no entry come before the first entry. */
void report_begin(bool as_json, const char *path);
void report_problem(enum cause cause, const char *format, ...) PRINTF_LIKE(2, 3);
void report_entry(const struct conf_entry *entry, const struct finding *finding);
void report_end(bool healthy);

/* suggest.c: false if nothing works. */
bool suggest(void);

#endif
