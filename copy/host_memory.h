/* SPDX-License-Identifier: Apache-2.0 */
/* The program's pinned memory: each call follows the policy and the environment, and is counted. */
#pragma once

#include <stdbool.h>

#include "copy/driver/cuda_abi.h"

/*
 * cuMemHostAlloc(), cuMemFreeHost(), cuMemHostRegister() and cuMemHostUnregister(), with the same
 * results. An intercepted call follows ct_device_policy(), and may be only observed.
 */
CUresult ct_host_alloc(void **memory, size_t bytes, unsigned flags, bool is_intercepted);
CUresult ct_host_free(void *memory);
CUresult ct_host_register(void *memory, size_t bytes, unsigned flags);
CUresult ct_host_unregister(void *memory);

/* From now on, pinned ranges are noted in copy/host/pinned_ranges.h. */
void ct_host_note_ranges(void);

/* The policy's threads for a memcpy() with a side in such a range. It is async-signal-safe. */
unsigned ct_host_memcpy_threads(size_t bytes);
