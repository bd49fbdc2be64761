/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Dapple's promises under faults, as cases for datconform's harness. They ask for more than DAT
 * does, and some change the network, so they are a program of their own. test/scripts/faults.sh
 * sets the FAULTS_ variables.
 */
#ifndef TEST_FAULTS_FAULTS_H
#define TEST_FAULTS_FAULTS_H

#include <signal.h>

#include "test/conformance/cases/cases.h"

/* The number in a variable, or else the usual one. */
uint64_t fault_count(const char *variable, uint64_t usual);

uint64_t soak_time(void);
/* Adds a line to FAULTS_REPORT, if that is set. */
void soak_report(uint64_t count, const char *things, uint64_t bytes);

/* A random number that follows from the value. */
uint64_t mix(uint64_t value);

/* Runs the shell command in a variable. The case is skipped if there is none. */
void fault_command(const char *variable);

/* For a connected EP of the software provider. */
bool is_in_shared_memory(DAT_EP_HANDLE ep);

/* For a delay that is shorter than a sleep can be. */
void spin_for(uint64_t microseconds);

/* Sleeps for a while, in which no other thread may be busy. */
void expect_rest(void);

/* From the first on, stderr goes to where the others look. */
void begin_capture(void);
const char *said(void);
size_t lines_said(void);
void expect_said(const char *words);

struct usage {
	int descriptors, threads;
	int64_t resident_kib;
};

struct usage usage_now(void);
/* No more descriptors or threads than before, and hardly more memory. */
void expect_flat(struct usage before);

#endif
