/* SPDX-License-Identifier: Apache-2.0 */
/* What the cmocka programs share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "policy/store/config.h"
#include "probe/samples/samples.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define UUID_A "GPU-00000000-0000-0000-0000-000000000001"
#define UUID_B "GPU-00000000-0000-0000-0000-000000000002"

/* The message of the last failure. */
extern struct ct_error problem;

/* Each fails the test unless the call succeeded, or was refused with `words` in its message. */
void assert_ok(int status);
void assert_refused(int status, const char *words);

/* These read `text` as a file called "file". */
int parse_policy(const char *text, struct ct_policy *policy);
int parse_config(const char *text, struct ct_config *config);
int parse_samples(const char *text, struct ct_samples *samples);

void assert_ranges_equal(const struct ct_ranges *a, const struct ct_ranges *b);
void assert_entries_equal(const struct ct_entry *a, const struct ct_entry *b);

/* The same sequence on every machine. */
void random_seed(uint64_t seed);
size_t random_below(size_t limit);
double random_between(double least, double most);
size_t random_size(int most_bits); /* at least 1, and as often small as large */
