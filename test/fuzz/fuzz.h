/* SPDX-License-Identifier: BSD-2-Clause */
/* What libFuzzer calls. The targets check with the unit tests' REQUIRE. */
#ifndef TEST_FUZZ_FUZZ_H
#define TEST_FUZZ_FUZZ_H

#include "test/unit/unit.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
