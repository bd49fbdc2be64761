// SPDX-License-Identifier: BSD-2-Clause
/* Which dat.conf entry a registry means. DAPL's gives only a name, and starts an entry many times.
 */
#include "dapl/core/provider.h"
#include "test/unit/unit.h"

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *parameters);
void dat_provider_fini(const DAT_PROVIDER_INFO *info);

static const DAT_PROVIDER_INFO usual = { "ia", 2, 0, DAT_TRUE };

static struct provider *start(const DAT_PROVIDER_INFO *info, const char *parameters)
{
	unit_use_conf("");
	dat_provider_init(info, parameters);

	struct provider *provider = provider_find(info->ia_name);

	REQUIRE(provider);
	CU_ASSERT_STRING_EQUAL(provider->parameters, parameters ? parameters : "");
	return provider;
}

TEST(entries, one_that_starts_again_is_the_same_if_its_parameters_are)
{
	const struct provider *first = start(&usual, "lo");

	dat_provider_fini(&usual);
	CU_ASSERT_PTR_NULL(provider_find("ia"));
	CU_ASSERT_PTR_NOT_EQUAL(start(&usual, NULL), first);
	dat_provider_fini(&usual);
	CU_ASSERT_PTR_EQUAL(start(&usual, "lo"), first);
}

TEST(entries, any_difference_makes_another)
{
	static const DAT_PROVIDER_INFO others[] = { { "other", 2, 0, DAT_TRUE },
						    { "ia", 1, 0, DAT_TRUE },
						    { "ia", 2, 1, DAT_TRUE },
						    { "ia", 2, 0, DAT_FALSE } };
	const struct provider *first = start(&usual, "lo");

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		CU_ASSERT_PTR_NOT_EQUAL(start(&others[i], "lo"), first);
		CU_ASSERT_PTR_EQUAL(provider_find(first->table.device_name), first);
		dat_provider_fini(&others[i]);
		CU_ASSERT_PTR_EQUAL(provider_find("ia"), first);
	}
}
