// SPDX-License-Identifier: BSD-2-Clause
#include "dat/ia_number.h"

#include <stdatomic.h>

/* Written under the registry lock. The number is set last and cleared first; 0 means free. */
struct slot {
	atomic_uint number;
	atomic_bool closing;
	_Atomic(DAT_IA_HANDLE) ia;
	struct registration *owner;
};

static struct slot slots[IA_NUMBER_SLOTS];
static unsigned last_number;

static struct slot *slot_of(DAT_HANDLE number)
{
	return &slots[(uintptr_t)number % IA_NUMBER_SLOTS];
}

DAT_IA_HANDLE ia_from_number(DAT_HANDLE number)
{
	const struct slot *slot = slot_of(number);

	return number && slot->number == (uintptr_t)number ? slot->ia : NULL;
}

DAT_HANDLE ia_to_number(DAT_IA_HANDLE ia)
{
	uintptr_t found = 0;

	for (const struct slot *slot = slots; slot < slots + IA_NUMBER_SLOTS; slot++) {
		const unsigned number = slot->number;

		if (!number || slot->ia != ia)
			continue;
		found = number;
		/* A closing IA's address may already belong to a new one. */
		if (!slot->closing)
			break;
	}
	return (DAT_HANDLE)found;
}

/* Numbers go round the whole range before one is used again. */
DAT_HANDLE ia_number_new(DAT_IA_HANDLE ia, struct registration *owner)
{
	for (unsigned tries = 0; tries < 2 * IA_NUMBER_SLOTS; tries++) {
		last_number = last_number % (HANDLE_NUMBER_LIMIT - 1) + 1;

		DAT_HANDLE number = (DAT_HANDLE)(uintptr_t)last_number;
		struct slot *slot = slot_of(number);

		if (slot->number)
			continue;
		slot->ia = ia;
		slot->owner = owner;
		slot->closing = false;
		slot->number = last_number;
		return number;
	}
	return NULL;
}

struct registration *ia_number_begin_close(DAT_HANDLE number)
{
	struct slot *slot = slot_of(number);

	if (!ia_from_number(number) || slot->closing)
		return NULL;
	slot->closing = true;
	return slot->owner;
}

void ia_number_end_close(DAT_HANDLE number, bool closed)
{
	struct slot *slot = slot_of(number);

	if (closed)
		slot->number = 0;
	else
		slot->closing = false;
}

DAT_IA_HANDLE ia_owned_by(const struct registration *owner)
{
	for (const struct slot *slot = slots; slot < slots + IA_NUMBER_SLOTS; slot++)
		if (slot->number && !slot->closing && slot->owner == owner)
			return slot->ia;
	return NULL;
}
