// SPDX-License-Identifier: BSD-2-Clause
#include "dat/ia_number.h"
#include "test/unit/unit.h"

static char ias[IA_NUMBER_SLOTS];

TEST(ia_number, goes_round_before_reuse)
{
	static bool seen[HANDLE_NUMBER_LIMIT];
	DAT_HANDLE kept = ia_number_new(&ias[0], NULL);

	for (unsigned i = 0; i < HANDLE_NUMBER_LIMIT - 100; i++) {
		DAT_HANDLE number = ia_number_new(&ias[1], NULL);

		REQUIRE(number && !handle_is_pointer(number) && !seen[(uintptr_t)number]);
		seen[(uintptr_t)number] = true;
		ia_number_end_close(number, true);
		CU_ASSERT(!ia_from_number(number));
	}
	CU_ASSERT(ia_from_number(kept) == &ias[0] && ia_to_number(&ias[0]) == kept);
	CU_ASSERT(!ia_from_number((DAT_HANDLE)((uintptr_t)kept + IA_NUMBER_SLOTS)));
	CU_ASSERT(!ia_from_number(NULL) && !ia_to_number(&ias[1]));
}

TEST(ia_number, a_full_table_refuses_and_recovers)
{
	for (size_t i = 0; i < IA_NUMBER_SLOTS; i++)
		CU_ASSERT(ia_from_number(ia_number_new(&ias[i], NULL)) == &ias[i]);
	CU_ASSERT(!ia_number_new(ias, NULL));
	ia_number_end_close(ia_to_number(&ias[7]), true);
	CU_ASSERT(ia_from_number(ia_number_new(&ias[7], NULL)) == &ias[7]);
}

TEST(ia_number, one_thread_closes)
{
	struct registration *owner = (struct registration *)ias;
	DAT_HANDLE number = ia_number_new(ias, owner);

	CU_ASSERT(ia_number_begin_close(number) == owner);
	CU_ASSERT(!ia_number_begin_close(number) && !ia_owned_by(owner));
	ia_number_end_close(number, false);
	CU_ASSERT(ia_number_begin_close(number) == owner);

	DAT_HANDLE successor = ia_number_new(ias, owner);

	CU_ASSERT(ia_to_number(ias) == successor);
}
