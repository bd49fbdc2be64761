/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef DAPL_OS_WORDS_H
#define DAPL_OS_WORDS_H

#include <stdio.h>
#include <string.h>

#include "dat/common/util.h"

/* Adds ", word" to a list for a message, as far as it fits. */
static inline void word_list_add(char *list, size_t size, const char *word)
{
	const size_t used = strlen(list);

	snprintf(list + used, size - used, "%s%s", used ? ", " : "", word);
}

#endif
