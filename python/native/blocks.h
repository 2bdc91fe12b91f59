/* SPDX-License-Identifier: Apache-2.0 */
/* From the arguments of copy_blocks() to a schedule. */
#pragma once

#include "python/native/reader.h"
#include "python/native/schedule.h"

struct ct_block_arguments {
	PyObject *dsts, *srcs;                              /* tuples of arrays */
	PyObject *dst_indices, *src_indices, *out_of_range; /* the last may be None */
	int dim;
};

/* False with an exception. `*is_unchecked` says that an index could be skipped and nobody told. */
bool ct_schedule_blocks(struct ct_schedule *schedule, struct ct_array_reader *reader,
			const struct ct_block_arguments *arguments, bool *is_unchecked);
