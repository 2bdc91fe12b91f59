/* SPDX-License-Identifier: Apache-2.0 */
/* Notices that are also kept, for a program whose answer is read by another. */
#pragma once

#include "base/error.h"

CT_PRINTF(1, 2) void ct_warn(const char *format, ...);

/* The warnings so far, from 0; NULL after the last. */
const char *ct_warning(size_t index);
