/* SPDX-License-Identifier: Apache-2.0 */
/* A program's long copies within host memory, and its reads into pinned memory. */
#pragma once

#include "copy/driver/context.h"
#include "copy/intercept/interface.h"

/* Members of struct ct_interface. They are async-signal-safe, and never call the driver. */
void *ct_intercept_memmove(ct_memmove *plain, void *dst, const void *src, size_t bytes);
ssize_t ct_intercept_pread(ct_pread *plain, int descriptor, void *dst, size_t bytes, off_t offset);

/*
 * If a call with this scanned batch is one long host-to-host copy, this makes it: on threads after
 * waiting for the stream as the driver would, or else by the driver. False if it is not made yet.
 */
bool ct_intercept_host_to_host(const struct ct_driver_call *call, const struct ct_batch *batch,
			       const struct ct_context *context, CUresult *result);
