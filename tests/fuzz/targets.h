/* SPDX-License-Identifier: Apache-2.0 */
/* Each takes any bytes, aborts if a reader breaks its contract, and returns 0 for libFuzzer. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int fuzz_policy(const uint8_t *bytes, size_t length);
int fuzz_config(const uint8_t *bytes, size_t length);
int fuzz_samples(const uint8_t *bytes, size_t length);
int fuzz_size(const uint8_t *bytes, size_t length);
