/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Each macro is the body of a call: it returns what the provider of the first argument does.
 * The provider checks the object's type, and every other argument.
 */
#ifndef DAT_DISPATCH_H
#define DAT_DISPATCH_H

#include <dat2/dat_registry.h>

#include "dat/ia_number.h"

#define BAD_HANDLE(subtype) DAT_ERROR(DAT_INVALID_HANDLE, subtype)
#define NO_SUCH_CALL DAT_ERROR(DAT_NOT_IMPLEMENTED, DAT_NO_SUBTYPE)

/* The data path, which every provider has: one comparison and a jump. */
#define DISPATCH_FAST(subtype, call, object, ...)                                           \
	return likely(handle_is_pointer(object))                                            \
		       ? DAT_HANDLE_TO_PROVIDER(object)->call##_func(object, ##__VA_ARGS__) \
		       : BAD_HANDLE(subtype)

/* A slot that a provider may have left empty. */
#define DISPATCH(subtype, call, object, ...)                                                   \
	do {                                                                                   \
		if (handle_is_pointer(object) && !DAT_HANDLE_TO_PROVIDER(object)->call##_func) \
			return NO_SUCH_CALL;                                                   \
		DISPATCH_FAST(subtype, call, object, ##__VA_ARGS__);                           \
	} while (0)

#define DISPATCH_IA(call, number, ...)                                      \
	do {                                                                \
		DAT_IA_HANDLE object = ia_from_number(number);              \
		DISPATCH(DAT_INVALID_HANDLE_IA, call, object, __VA_ARGS__); \
	} while (0)

#define DISPATCH_ANY(call, handle, ...)                                                            \
	do {                                                                                       \
		DAT_HANDLE object = handle_is_pointer(handle) ? (handle) : ia_from_number(handle); \
		DISPATCH(DAT_INVALID_HANDLE1, call, object, __VA_ARGS__);                          \
	} while (0)

#endif
