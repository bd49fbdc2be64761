/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/conformance/harness/capture.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dat/common/compat.h"

static const char cut_mark[] = "[the beginning is left out]\n", escaped_nul[] = "\\x00";

int capture_open(void)
{
	const int capture = memfd_create("output", MFD_CLOEXEC);

	return capture < 0 || fcntl(capture, F_SETFL, O_APPEND) ? -1 : capture;
}

void capture_begin(int capture)
{
	dup2(capture, STDOUT_FILENO);
	dup2(capture, STDERR_FILENO);
	/* A process that fails ends without flushing. */
	setvbuf(stdout, NULL, _IONBF, 0);
}

bool capture_read(int capture, char output[OUTPUT_SIZE])
{
	char bytes[OUTPUT_SIZE];
	const off_t size = lseek(capture, 0, SEEK_END);
	const ssize_t count =
		pread(capture, bytes, OUTPUT_SIZE, size > OUTPUT_SIZE ? size - OUTPUT_SIZE : 0);
	ssize_t first = count;

	if (count < 0)
		return false;
	for (size_t used = sizeof(cut_mark) + sizeof(escaped_nul); first && used < OUTPUT_SIZE;)
		used += bytes[--first] ? 1 : strlen(escaped_nul);
	output = stpcpy(output, first ? cut_mark : "");
	for (ssize_t i = first; i < count; i++) {
		const char letter[] = { bytes[i], '\0' };

		output = stpcpy(output, *letter ? letter : escaped_nul);
	}
	return true;
}
