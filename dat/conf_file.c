// SPDX-License-Identifier: BSD-2-Clause
#include "dat/conf.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define OWN_PATH SYSCONFDIR "/dat.conf"
#define SYSTEM_PATH "/etc/dat.conf"
#define RDMA_PATH "/etc/rdma/dat.conf"

const char conf_search_path[] = OWN_PATH ", " SYSTEM_PATH " or " RDMA_PATH;

const char *conf_find(void)
{
	static const char *const paths[] = { (OWN_PATH), SYSTEM_PATH, RDMA_PATH };
	const char *override = secure_getenv("DAT_OVERRIDE");

	/* Even if it is missing: another file could name other hardware. */
	if (override && *override)
		return override;
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (!eaccess(paths[i], F_OK))
			return paths[i];
	return NULL;
}

/* Reads to the end without asking for the size, which a pipe does not have. */
static int read_all(FILE *file, char **bytes, size_t *size)
{
	for (size_t capacity = BUFSIZ;; capacity *= 2) {
		char *grown = realloc(*bytes, capacity);

		if (!grown)
			return ENOMEM;
		*bytes = grown;
		*size += fread(grown + *size, 1, capacity - *size, file);
		if (ferror(file))
			return errno;
		if (*size > CONF_MAX_BYTES)
			return EFBIG;
		if (*size < capacity)
			return 0;
	}
}

int conf_read(struct conf *conf, const char *path, conf_complaint *complain, void *context)
{
	char *bytes = NULL;
	size_t size = 0;
	FILE *file = fopen(path, "re");

	*conf = (struct conf){ 0 };
	if (!file)
		return errno;

	int error = read_all(file, &bytes, &size);

	fclose(file);
	if (!error)
		error = conf_parse(conf, bytes, size, complain, context);
	free(bytes);
	return error;
}
