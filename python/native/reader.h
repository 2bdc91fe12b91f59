/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reading the arrays of one call. An array with DLPack's C exchange interface is read here, with no
 * Python code. Any other array, such as a tensor of PyTorch before 2.10, is read by _arrays.Notes.
 * So is an array that fails a check here, because that class has the error messages.
 */
#pragma once

#include "python/native/view.h"

#include "copy/driver/cuda_abi.h"

#define CT_NO_DEVICE (-1)

/* Where a call's copies go. A default stream is that of `device`, unless that is CT_NO_DEVICE. */
struct ct_location {
	CUstream stream;
	int device;
};

struct ct_array_reader {
	PyObject *stream; /* as the caller named it, or None */
	/* Ends in NULL, or is NULL. Each is an array or a tuple of them; the first is written. */
	PyObject *const *arrays;
	PyObject *held;    /* a list of what must outlive the copies */
	PyObject *notes;   /* or NULL */
	PyObject *exports; /* with `notes`, a list in `held` of what blocks a resize or a close */

	/* Of the first array on a device that was read natively. */
	const struct dl_exchange *exchange;
	struct ct_location current;

	/* PyTorch's. */
	PyObject *written, *with_storage; /* lists, or NULL */
	int is_grad_enabled;              /* or -1 until it has been asked */
};

/* Takes the Python side's functions: see _copy.py. */
bool ct_array_readers_bind(PyObject *classify, PyObject *new_notes);

/* Those that return a bool give false with an exception. Close a reader in any case. */
bool ct_array_reader_open(struct ct_array_reader *reader, PyObject *stream,
			  PyObject *const *arrays);
void ct_array_reader_close(struct ct_array_reader *reader);

/* Errors name the array as `name[index]`, or with an index below 0 as `name`. */
bool ct_array_reader_read(struct ct_array_reader *reader, PyObject *array, const char *name,
			  Py_ssize_t index, bool is_written, struct ct_array_view *view);

/* Which stream the call means, once every array has been read. */
bool ct_array_reader_locate(struct ct_array_reader *reader, struct ct_location *location);

/* What can wait until the copies are under way: telling autograd, and holding storages. */
bool ct_array_reader_finish(struct ct_array_reader *reader);
