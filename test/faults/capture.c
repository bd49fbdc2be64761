// SPDX-License-Identifier: BSD-2-Clause
/* What a case's process has written to stderr. */
#include <sys/mman.h>

#include "test/faults/faults.h"

static int capture;

void begin_capture(void)
{
	capture = memfd_create("stderr", MFD_CLOEXEC);
	expect(dup2(capture, STDERR_FILENO) >= 0);
}

const char *said(void)
{
	static char text[16384];
	const ssize_t size = pread(capture, text, sizeof(text) - 1, 0);

	expect(size >= 0);
	text[size] = '\0';
	return text;
}

size_t lines_said(void)
{
	size_t count = 0;

	for (const char *at = said(); (at = strchr(at, '\n')); at++)
		count++;
	return count;
}

void expect_said(const char *words)
{
	if (!strstr(said(), words))
		role_fail("stderr", words, said());
	role_check_passed();
}
