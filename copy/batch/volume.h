/* SPDX-License-Identifier: Apache-2.0 */
/* A 3D copy as a batch, whose rows are those of each slice in turn. No driver calls. */
#pragma once

#include "copy/batch/rows.h"

/* It points into itself, so it must stay where it was made. */
struct ct_volume {
	struct ct_strided strided;
	CUDA_MEMCPY3D copy;
};

/*
 * Each end is an array, or has in `device` the address of its first row and no offsets. The batch
 * has `rows->volume` only if no 2D copy between addresses can express it. It has yet to be scanned.
 */
void ct_volume_init(struct ct_volume *volume, const CUDA_MEMCPY3D *copy);

/*
 * The part of such a copy that is `bytes` long when packed, from the offset `start`. It must be a
 * part of one row, whole rows of one slice, or whole slices.
 */
CUDA_MEMCPY3D ct_volume_part(const CUDA_MEMCPY3D *copy, size_t start, size_t bytes);

/* Moves the start of an array's end by its offsets, and that of any other by its address. */
void ct_copy_end_advance(struct ct_copy_end *end, size_t x_bytes, size_t rows, size_t slices);

/* An end at `address`, with no gaps between the rows or slices of `copy`. */
static inline struct ct_copy_end ct_packed_end(const CUDA_MEMCPY3D *copy, const void *address)
{
	return (struct ct_copy_end){ .type = CU_MEMORYTYPE_UNIFIED,
				     .device = address,
				     .pitch = copy->WidthInBytes,
				     .height = copy->Height };
}
