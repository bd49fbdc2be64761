/* SPDX-License-Identifier: BSD-2-Clause */
/* dat.conf: finding it, decoding it and parsing it. Nothing here prints or keeps state. */
#ifndef DAT_CONF_H
#define DAT_CONF_H

#include "dat/common/util.h"

struct conf_entry {
	const char *name; /* shorter than DAT_NAME_MAX_LENGTH */
	const char *library;
	const char *parameters;
	uint32_t major;
	uint32_t minor;
	unsigned line;
	bool thread_safe;
	bool for_kernel;
	bool usable; /* a default entry for user space */
	bool listed; /* the first usable one with its name, version and thread safety */
};

struct conf {
	struct conf_entry *entries; /* in file order */
	size_t count;
	char *strings;
};

/* Called once for each broken line, which is then skipped. */
typedef void conf_complaint(void *context, unsigned line, const char *problem);

/* Takes any bytes. Returns 0, or an errno with conf empty. */
int conf_parse(struct conf *conf, const void *bytes, size_t size, conf_complaint *complain,
	       void *context);
void conf_free(struct conf *conf);

/* Returns a malloc'ed copy, as UTF-8 if it was UTF-16 or UTF-32, or NULL with errno. */
char *conf_decode(const void *bytes, size_t size, size_t *length);

enum {
	CONF_MAX_BYTES = 16 << 20
};

/* Where dat.conf is sought when DAT_OVERRIDE is not set, in words. */
extern const char conf_search_path[];

/* Returns the file to use, or NULL if there is none. */
const char *conf_find(void);

/* As conf_parse, but also fails with the errno of reading path; EFBIG past CONF_MAX_BYTES. */
int conf_read(struct conf *conf, const char *path, conf_complaint *complain, void *context);

#endif
