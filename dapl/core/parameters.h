/* SPDX-License-Identifier: BSD-2-Clause */
/* The adapter parameters of a dat.conf entry: "[name [number]] [key=value ...]". */
#ifndef DAPL_CORE_PARAMETERS_H
#define DAPL_CORE_PARAMETERS_H

#include "dapl/os/words.h"

/* A setting of an IA. Its value is a number in a range or, with words, the index of a word. */
struct option {
	const char *key; /* empty if only the variables can set it */
	size_t offset;	 /* of an int, from the start of the IA */
	int initial;
	int lowest, highest;
	const char *const *words; /* ends with NULL */
	const char *variables[2]; /* of DAPL 2.1.10; the first that is set overrides dat.conf */
};

struct parameters {
	char name[DAT_NAME_MAX_LENGTH]; /* empty for the default */
	int number;			/* 0 if there is none */
};

/* Sets each option in a table that ends with a NULL key. Logs why it returns false. */
bool parameters_parse(const char *ia_name, const char *text, const struct option *options,
		      void *settings, struct parameters *out);

#endif
