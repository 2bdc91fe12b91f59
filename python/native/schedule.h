/* SPDX-License-Identifier: Apache-2.0 */
/* From arrays to the arguments of libcopytune-cuda's calls. */
#pragma once

#include "python/native/view.h"

#include "copy/batch/batch.h"
#include "copy/copytune_cuda.h"

/* Zero it to start, and free it in any case. Those that return a bool give false with an exception.
 */
struct ct_schedule {
	struct ct_list flat; /* the pairs that are one run of bytes */
	struct copytune_blocks *rows;
	size_t row_count;
	bool has_warned;
};

/* Adds pair number `index`. `flat` must have room for it. */
bool ct_schedule_pair(struct ct_schedule *plan, struct ct_array_view *dst,
		      struct ct_array_view *src, Py_ssize_t index);

/* Adds a member of `rows` that has only its size. */
struct copytune_blocks *ct_schedule_add_rows(struct ct_schedule *plan);

/* Warns, once for a plan, if the elements of the two are of different types. */
bool ct_schedule_check_types(struct ct_schedule *plan, const struct ct_array_view *dst,
			     const struct ct_array_view *src, const char *dst_name,
			     const char *src_name, Py_ssize_t index);

/* The addresses of a side's layers. The plan that is given them frees them. */
struct ct_layers {
	void **starts;
	size_t count;
};

/* Adds a layer for each combination of indices into these dimensions, the last running fastest. */
bool ct_layers_add(struct ct_layers *layers, char *data, int ndim, const int64_t *shape,
		   const int64_t *strides);

void ct_schedule_free(struct ct_schedule *plan);
