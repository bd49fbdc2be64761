/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A provider with one fault, to show that datconform can fail: the software provider, with some
 * entries of its table replaced. The first word of the IA's name chooses the fault, and begins with
 * the object whose cases should find it. The IA "straight" has none.
 */
#ifndef TEST_MUTANTS_PROVIDER_MUTANT_H
#define TEST_MUTANTS_PROVIDER_MUTANT_H

#include <string.h>

#include <dat2/udat.h>
#include <dat2/dat_ib_extensions.h>
#include <dat2/dat_registry.h>

#include "dat/common/util.h"

#define FAILURE(type) DAT_ERROR(DAT_##type, DAT_NO_SUBTYPE)
#define IS(status, type) (DAT_GET_TYPE(status) == DAT_##type)
#define UNUSED __attribute__((unused))

/* A copy of the arguments of a send, receive, write or read. */
struct post {
	DAT_DTOS op;
	DAT_EP_HANDLE ep;
	DAT_COUNT count;
	DAT_LMR_TRIPLET iov[256];
	DAT_DTO_COOKIE cookie;
	DAT_RMR_TRIPLET remote;
	DAT_COMPLETION_FLAGS flags;
};

struct mutant {
	const char *name;
	void (*patch)(DAT_PROVIDER *table);
	bool (*event)(DAT_EVENT *event); /* false drops it */
	DAT_RETURN (*post)(struct post *post);
};

extern DAT_PROVIDER real;

void mutant_add(const struct mutant *mutant);
DAT_RETURN post_really(struct post *post);

#define MUTANT(its_name, ...)                                                           \
	static __attribute__((constructor)) void add_##its_name(void)                   \
	{                                                                               \
		static const struct mutant mutant = { .name = #its_name, __VA_ARGS__ }; \
		mutant_add(&mutant);                                                    \
	}

/* Each is followed by the body of its function. */
#define MUTANT_CALL(name, call, ...)                  \
	static DAT_RETURN name(__VA_ARGS__);          \
	static void patch_##name(DAT_PROVIDER *table) \
	{                                             \
		table->call##_func = name;            \
	}                                             \
	MUTANT(name, .patch = patch_##name)           \
	static DAT_RETURN name(__VA_ARGS__)

#define MUTANT_EVENT(name)                  \
	static bool name(DAT_EVENT *event); \
	MUTANT(name, .event = (name))       \
	static bool name(DAT_EVENT *event)

#define MUTANT_POST(name)                          \
	static DAT_RETURN name(struct post *post); \
	MUTANT(name, .post = (name))               \
	static DAT_RETURN name(struct post *post)

/* These are whole. The first changes one field of a query, the second of a kind of event. */
#define MUTANT_QUERY(name, call, OBJECT, field, value)                             \
	MUTANT_CALL(name, call, DAT_HANDLE handle, DAT_##OBJECT##_PARAM_MASK mask, \
		    DAT_##OBJECT##_PARAM *param)                                   \
	{                                                                          \
		const DAT_RETURN status = real.call##_func(handle, mask, param);   \
		if (status == DAT_SUCCESS)                                         \
			param->field = (value);                                    \
		return status;                                                     \
	}

#define MUTANT_FIELD(name, number, field, value)               \
	MUTANT_EVENT(name)                                     \
	{                                                      \
		if ((unsigned)event->event_number == (number)) \
			event->field = (value);                \
		return true;                                   \
	}

/* A call of one handle that gives `instead` where it should give a status of that type. */
#define MUTANT_STATUS(name, call, type, instead)                    \
	MUTANT_CALL(name, call, DAT_HANDLE handle)                  \
	{                                                           \
		const DAT_RETURN status = real.call##_func(handle); \
		return IS(status, type) ? (instead) : status;       \
	}

/* A call that does nothing, and says that it succeeded, unless its handle is bad. */
#define MUTANT_IGNORED(name, call, query, OBJECT)                                  \
	MUTANT_CALL(name, call, DAT_HANDLE handle)                                 \
	{                                                                          \
		return real.query##_func(handle, 0, &(DAT_##OBJECT##_PARAM){ 0 }); \
	}

#endif
