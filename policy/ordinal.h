/* SPDX-License-Identifier: Apache-2.0 */
/* From the caller's CUDA ordinal to a GPU, through the driver that the process has loaded. */
#pragma once

#include "policy/policy.h"

/* Fills in the UUID, name and CUDA version and returns NULL, or returns why it cannot yet. */
const char *ct_identify_ordinal(int ordinal, struct ct_gpu *gpu);
