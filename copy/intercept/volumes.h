/* SPDX-License-Identifier: Apache-2.0 */
/* Describes a program's 2D and 3D copies as batches, unless the driver might refuse them. */
#pragma once

#include "copy/batch/volume.h"
#include "copy/intercept/driver_call.h"

/*
 * Sets the call's batch, which then points into `volume`, and narrows the call's routes. If the
 * copy is not surely valid, the batch has only a count and a total, and the result is false.
 */
bool ct_describe_volume(struct ct_driver_call *call, const CUDA_MEMCPY3D *copy,
			struct ct_volume *volume);

/* The same for one operation of a 3D batch call. */
bool ct_describe_operation(struct ct_driver_call *call, const CUDA_MEMCPY3D_BATCH_OP *operation,
			   struct ct_volume *volume);

/*
 * Sets the batch of a 3D batch call. It has the arrays of `list` if no operation has gaps, or
 * writes what another one reads or writes.
 */
void ct_describe_operations(struct ct_driver_call *call, struct ct_list *list);
