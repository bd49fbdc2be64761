// SPDX-License-Identifier: BSD-2-Clause
/* Debian's libcunit.a calls glibc's checking variants of these functions, which musl lacks. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,misc-unused-parameters): glibc fixes their shape. */
int __fprintf_chk(FILE *file, int level, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const int length = vfprintf(file, format, args);
	va_end(args);
	return length;
}

int __printf_chk(int level, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const int length = vprintf(format, args);
	va_end(args);
	return length;
}

int __snprintf_chk(char *text, size_t size, int level, size_t room, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const int length = vsnprintf(text, size, format, args);
	va_end(args);
	return length;
}

char *__strcat_chk(char *text, const char *more, size_t room)
{
	return strncat(text, more, room - strlen(text) - 1);
}

void __longjmp_chk(jmp_buf place, int value)
{
	longjmp(place, value);
}
/* NOLINTEND(bugprone-reserved-identifier,misc-unused-parameters) */
