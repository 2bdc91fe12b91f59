/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A program's copy call gets a plan, or is passed on to the driver. These are members of struct
 * ct_interface, which has their contracts.
 */
#pragma once

#include "copy/intercept/driver_call.h"

CUresult ct_intercept_copy(const struct ct_driver_call *call);
size_t ct_intercept_bypass_bytes(void);
void ct_intercept_new_context(CUcontext handle);
