/* SPDX-License-Identifier: Apache-2.0 */
#include "python/native/view.h"

bool ct_array_view_is_dense_from(const struct ct_array_view *view, int first)
{
	int64_t bytes = (int64_t)view->item_bytes;

	for (int i = view->ndim - 1; i >= first; bytes *= view->shape[i--])
		if (view->shape[i] != 1 && view->strides[i] != bytes)
			return false;
	return true;
}

static bool finish(struct ct_array_view *view, bool has_strides)
{
	int64_t bytes = (int64_t)view->item_bytes;

	for (int i = view->ndim - 1; i >= 0; i--) {
		if (!has_strides)
			view->strides[i] = bytes;
		if (view->shape[i] < 0 || __builtin_mul_overflow(bytes, view->shape[i], &bytes))
			return false;
	}
	view->bytes = (size_t)bytes;
	view->is_dense = !bytes || ct_array_view_is_dense_from(view, 0);
	return true;
}

bool ct_array_view_from_dlpack(struct ct_array_view *view, const struct dl_tensor *tensor)
{
	unsigned bits = (unsigned)tensor->bits * tensor->lanes;

	view->on_device = tensor->device_type == DL_CUDA || tensor->device_type == DL_CUDA_MANAGED;
	if ((unsigned)tensor->ndim > CT_MOST_DIMENSIONS || bits % 8 ||
	    !(view->on_device || tensor->device_type == DL_CPU ||
	      tensor->device_type == DL_CUDA_HOST))
		return false;
	view->data = tensor->data ? tensor->data + tensor->offset_bytes : NULL;
	view->item_bytes = bits / 8;
	view->kind = tensor->kind;
	view->ndim = tensor->ndim;
	for (int i = 0; i < view->ndim; i++) {
		view->shape[i] = tensor->shape[i];
		view->strides[i] = tensor->strides ? tensor->strides[i] * (bits / 8) : 0;
	}
	return finish(view, tensor->strides) && (view->data || !view->bytes);
}

static bool read_numbers(PyObject *tuple, int count, int64_t *numbers)
{
	for (int i = 0; i < count; i++) {
		PyObject *item = PyTuple_GetItem(tuple, i);

		if (!item || ((numbers[i] = PyLong_AsLongLong(item)) == -1 && PyErr_Occurred()))
			return false;
	}
	return true;
}

bool ct_array_view_from_tuple(struct ct_array_view *view, PyObject *geometry)
{
	PyObject *address, *shape, *strides;
	Py_ssize_t item_bytes;
	int on_device;

	if (!PyArg_ParseTuple(geometry, "OO!Onip", &address, &PyTuple_Type, &shape, &strides,
			      &item_bytes, &view->kind, &on_device))
		return false;
	view->data = PyLong_AsVoidPtr(address);
	view->item_bytes = (size_t)item_bytes;
	view->on_device = on_device;
	view->ndim = (int)PyTuple_Size(shape);
	if (!PyErr_Occurred() && view->ndim <= CT_MOST_DIMENSIONS &&
	    read_numbers(shape, view->ndim, view->shape) &&
	    (strides == Py_None || read_numbers(strides, view->ndim, view->strides)) &&
	    finish(view, strides != Py_None))
		return true;
	if (!PyErr_Occurred())
		PyErr_SetString(PyExc_ValueError, "an array has too many dimensions or elements");
	return false;
}
