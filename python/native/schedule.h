/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A schedule lists the calls to libcopytune-cuda that one Python call needs: one batch, and one
 * copy of blocks for each strided pair. The functions here give false or NULL with an exception.
 */
#pragma once

#include "python/native/view.h"

#include "copy/batch/batch.h"
#include "copy/copytune_cuda.h"

/* Starts zeroed. Free it after a failure too. */
struct ct_schedule {
	struct ct_list flat; /* the pairs that are contiguous */
	struct copytune_blocks *rows;
	size_t row_count;
	bool has_warned;
};

/* Adds pair number `index`. `flat` must have room for it. */
bool ct_schedule_pair(struct ct_schedule *schedule, struct ct_array_view *dst,
		      struct ct_array_view *src, Py_ssize_t index);

/* Appends an element to `rows`, with only its `size` set. */
struct copytune_blocks *ct_schedule_add_rows(struct ct_schedule *schedule);

/* Warns, once for a schedule, if `dst` and `src` have elements of different types. */
bool ct_schedule_check_types(struct ct_schedule *schedule, const struct ct_array_view *dst,
			     const struct ct_array_view *src, const char *dst_name,
			     const char *src_name, Py_ssize_t index);

/* The layers of a destination or a source. Once `starts` is in a schedule, that frees it. */
struct ct_layers {
	void **starts;
	size_t count;
};

/* Adds a layer for each combination of indices into these dimensions, the last running fastest. */
bool ct_layers_add(struct ct_layers *layers, char *data, int ndim, const int64_t *shape,
		   const int64_t *strides);

void ct_schedule_free(struct ct_schedule *schedule);
