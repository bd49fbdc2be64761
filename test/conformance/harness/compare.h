/* SPDX-License-Identifier: BSD-2-Clause */
/* What was fixed, and what broke, between two JSON reports of any release. */
#ifndef CONFORMANCE_COMPARE_H
#define CONFORMANCE_COMPARE_H

/* Gives the exit status: EXIT_CASES_FAILED if a case broke. */
int compare_reports(const char *old_path, const char *new_path);

#endif
