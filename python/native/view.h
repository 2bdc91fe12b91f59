/* SPDX-License-Identifier: Apache-2.0 */
/* Where an array's elements lie. */
#pragma once

#include "python/native/python.h"

#include "python/native/dlpack_abi.h"

#define CT_MOST_DIMENSIONS 64

struct ct_array_view {
	char *data;
	size_t item_bytes, bytes;
	int kind; /* DLPack's */
	bool on_device;
	bool is_dense; /* in C order */
	int ndim;
	int64_t shape[CT_MOST_DIMENSIONS], strides[CT_MOST_DIMENSIONS]; /* the second in bytes */
};

/* False, with nothing raised, for another device's memory or elements that are not whole bytes. */
bool ct_array_view_from_dlpack(struct ct_array_view *view, const struct dl_tensor *tensor);

/* From an _arrays.Geometry. False with an exception. */
bool ct_array_view_from_tuple(struct ct_array_view *view, PyObject *geometry);

/* Whether the dimensions from `first` on are in C order with no gaps. */
bool ct_array_view_is_dense_from(const struct ct_array_view *view, int first);
