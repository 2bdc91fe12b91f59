/* SPDX-License-Identifier: Apache-2.0 */
#include "python/native/reader.h"

#define REMEMBERED_TYPES 8

struct array_type {
	PyObject *type;
	const struct dl_exchange *exchange; /* or NULL */
	bool is_torch;
};

static PyObject *classify, *new_notes, *requires_grad;

/* The members of an _arrays.TorchCalls, from the first tensor on. */
static struct {
	PyObject *is_neg, *is_conj, *storage_of, *is_grad_enabled, *mark_written;
} torch;

bool ct_array_readers_bind(PyObject *classifier, PyObject *notes_class)
{
	classify = Py_NewRef(classifier);
	new_notes = Py_NewRef(notes_class);
	requires_grad = PyUnicode_InternFromString("requires_grad");
	return requires_grad;
}

bool ct_array_reader_open(struct ct_array_reader *reader, PyObject *stream, PyObject *const *arrays)
{
	*reader = (struct ct_array_reader){
		.stream = stream, .arrays = arrays, .held = PyList_New(0), .is_grad_enabled = -1
	};
	return reader->held;
}

void ct_array_reader_close(struct ct_array_reader *reader)
{
	Py_XDECREF(reader->held);
	Py_XDECREF(reader->notes);
	Py_XDECREF(reader->exports);
	Py_XDECREF(reader->written);
	Py_XDECREF(reader->with_storage);
}

static const struct dl_exchange *exchange_in(PyObject *capsule)
{
	const struct dl_exchange *exchange = NULL;

	if (PyCapsule_IsValid(capsule, "dlpack_exchange_api"))
		exchange = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
	while (exchange && exchange->major != DL_MAJOR_VERSION)
		exchange = exchange->older;
	return exchange && exchange->describe ? exchange : NULL;
}

/* What `classify` returns lives as long as the process. */
static bool find_type(PyObject *type, struct array_type *found)
{
	static struct array_type known[REMEMBERED_TYPES];
	static unsigned count;
	PyObject *answer, *capsule, *calls, *forgotten;
	bool is_read;

	for (int i = 0; i < REMEMBERED_TYPES; i++) {
		*found = known[i];
		if (found->type == type)
			return true;
	}
	answer = PyObject_CallFunctionObjArgs(classify, type, NULL);
	is_read =
		answer && PyArg_ParseTuple(answer, "OO", &capsule, &calls) &&
		(calls == Py_None ||
		 PyArg_ParseTuple(calls, "OOOOO", &torch.is_neg, &torch.is_conj, &torch.storage_of,
				  &torch.is_grad_enabled, &torch.mark_written));
	if (is_read) {
		*found = (struct array_type){ Py_NewRef(type), exchange_in(capsule),
					      calls != Py_None };
		forgotten = known[count % REMEMBERED_TYPES].type;
		known[count++ % REMEMBERED_TYPES] = *found;
		Py_XDECREF(forgotten);
	}
	Py_XDECREF(answer);
	return is_read;
}

/* Takes the result of a call. One that failed counts as true. */
static bool may_be_true(PyObject *result)
{
	Py_XDECREF(result);
	return result != Py_False;
}

/* Only conj() makes lazy views, of a complex tensor and so of its imaginary part. */
static bool is_plain_tensor(struct ct_array_reader *reader, PyObject *tensor, int kind,
			    bool is_written)
{
	if (kind == DL_COMPLEX &&
	    may_be_true(PyObject_CallFunctionObjArgs(torch.is_conj, tensor, NULL)))
		return false;
	if ((kind == DL_COMPLEX || kind == DL_FLOAT) &&
	    may_be_true(PyObject_CallFunctionObjArgs(torch.is_neg, tensor, NULL)))
		return false;
	if (is_written && reader->is_grad_enabled < 0)
		reader->is_grad_enabled = may_be_true(PyObject_CallNoArgs(torch.is_grad_enabled));
	return !is_written || !reader->is_grad_enabled ||
	       !may_be_true(PyObject_GetAttr(tensor, requires_grad));
}

static PyObject *notes_of(struct ct_array_reader *reader)
{
	if (!reader->exports && (reader->exports = PyList_New(0)) &&
	    PyList_Append(reader->held, reader->exports) == 0)
		reader->notes = PyObject_CallFunctionObjArgs(new_notes, reader->held,
							     reader->exports, NULL);
	return reader->notes;
}

static bool add_owner(struct ct_array_reader *reader, struct ct_location owner)
{
	PyObject *result = notes_of(reader) ? PyObject_CallMethod(reader->notes, "add_owner", "Ni",
								  PyLong_FromVoidPtr(owner.stream),
								  owner.device)
					    : NULL;

	Py_XDECREF(result);
	return result;
}

static bool note_device(struct ct_array_reader *reader, const struct dl_exchange *exchange,
			int device)
{
	struct ct_location owner = { .device = device };

	if (exchange == reader->exchange && device == reader->current.device)
		return true;
	if (exchange->current_stream(DL_CUDA, device, (void **)&owner.stream))
		return false;
	if (reader->exchange)
		return add_owner(reader, owner);
	reader->exchange = exchange;
	reader->current = owner;
	return true;
}

/* The interface does not say what is read-only, which no tensor of PyTorch's is. */
static bool read_natively(struct ct_array_reader *reader, PyObject *array, struct array_type type,
			  bool is_written, struct ct_array_view *view)
{
	struct dl_tensor tensor;

	return type.exchange && (type.is_torch || !is_written) &&
	       type.exchange->describe(array, &tensor) == 0 &&
	       ct_array_view_from_dlpack(view, &tensor) &&
	       (!type.is_torch || is_plain_tensor(reader, array, view->kind, is_written)) &&
	       (!view->on_device || note_device(reader, type.exchange, tensor.device)) &&
	       PyList_Append(reader->held, array) == 0;
}

/* Returns what is wrong with the array, or NULL. */
static const char *read_capsule(PyObject *capsule, bool is_written, struct ct_array_view *view)
{
	const struct dl_tensor *tensor = NULL;

	if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
		const struct dl_versioned *it = PyCapsule_GetPointer(capsule, "dltensor_versioned");

		if (it->major == DL_MAJOR_VERSION && is_written &&
		    it->flags & (DL_READ_ONLY | DL_IS_COPIED))
			return "is read-only";
		tensor = it->major == DL_MAJOR_VERSION ? &it->tensor : NULL;
	} else if (PyCapsule_IsValid(capsule, "dltensor")) {
		tensor = PyCapsule_GetPointer(capsule, "dltensor");
	}
	if (!tensor)
		return "does not speak DLPack 1";
	return ct_array_view_from_dlpack(view, tensor)
		       ? NULL
		       : "is not in CUDA or host memory, or not in whole bytes";
}

/* Notes whose stream an array, or each in a tuple, would have the call use. */
static bool find_owners(struct ct_array_reader *reader, PyObject *array, bool is_written)
{
	struct array_type type;
	struct ct_array_view view;
	PyObject *result;

	if (PyTuple_Check(array)) {
		for (Py_ssize_t i = 0; i < PyTuple_Size(array); i++)
			if (!find_owners(reader, PyTuple_GetItem(array, i), is_written))
				return false;
		return true;
	}
	if (!find_type((PyObject *)Py_TYPE(array), &type))
		return false;
	if (read_natively(reader, array, type, is_written, &view))
		return true;
	PyErr_Clear();
	result = PyObject_CallMethod(reader->notes, "find_owner", "(O)", array);
	Py_XDECREF(result);
	return result;
}

/* A DLPack export takes the stream, which by default depends on arrays that are yet to be read. */
static bool locate_early(struct ct_array_reader *reader)
{
	struct ct_location location;

	for (size_t i = 0; reader->stream == Py_None && reader->arrays[i]; i++)
		if (!find_owners(reader, reader->arrays[i], i == 0))
			return false;
	return ct_array_reader_locate(reader, &location);
}

static PyObject *ask_notes(struct ct_array_reader *reader, PyObject *array, PyObject *label,
			   bool is_written)
{
	PyObject *found = PyObject_CallMethod(reader->notes, "read", "OOO", array, label,
					      is_written ? Py_True : Py_False);

	if (found != Py_None)
		return found;
	Py_DECREF(found);
	return locate_early(reader) ? ask_notes(reader, array, label, is_written) : NULL;
}

static bool read_by_notes(struct ct_array_reader *reader, PyObject *array, const char *name,
			  Py_ssize_t index, bool is_written, struct ct_array_view *view)
{
	PyObject *label = index < 0 ? PyUnicode_FromString(name)
				    : PyUnicode_FromFormat("%s[%zd]", name, index);
	PyObject *found =
		label && notes_of(reader) ? ask_notes(reader, array, label, is_written) : NULL;
	const char *fault =
		found && !PyTuple_Check(found) ? read_capsule(found, is_written, view) : NULL;
	bool is_read =
		found && !fault && (!PyTuple_Check(found) || ct_array_view_from_tuple(view, found));

	if (fault)
		PyErr_Format(PyExc_ValueError, "%U %s", label, fault);
	Py_XDECREF(label);
	Py_XDECREF(found);
	return is_read;
}

static bool append(PyObject **list, PyObject *item)
{
	if (!*list)
		*list = PyList_New(0);
	return *list && PyList_Append(*list, item) == 0;
}

bool ct_array_reader_read(struct ct_array_reader *reader, PyObject *array, const char *name,
			  Py_ssize_t index, bool is_written, struct ct_array_view *view)
{
	struct array_type type;

	if (!find_type((PyObject *)Py_TYPE(array), &type))
		return false;
	if (!read_natively(reader, array, type, is_written, view)) {
		PyErr_Clear();
		if (!read_by_notes(reader, array, name, index, is_written, view))
			return false;
	}
	if (!type.is_torch)
		return true;
	/*
	 * After `tensor.data = other` the tensor no longer holds its memory. On the device and the
	 * current stream that does no harm, since the allocator reuses it in that stream's order.
	 */
	return (!is_written || append(&reader->written, array)) &&
	       ((view->on_device && reader->stream == Py_None) ||
		append(&reader->with_storage, array));
}

bool ct_array_reader_locate(struct ct_array_reader *reader, struct ct_location *location)
{
	PyObject *answer, *handle;
	bool is_read;

	*location = reader->current;
	if (reader->exchange && !reader->notes && reader->stream == Py_None)
		return true;
	if (reader->exchange ? !add_owner(reader, reader->current) : !notes_of(reader))
		return false;
	answer = PyObject_CallMethod(reader->notes, "locate", "(O)", reader->stream);
	is_read = answer && PyArg_ParseTuple(answer, "Oi", &handle, &location->device);
	if (is_read)
		location->stream = PyLong_AsVoidPtr(handle);
	Py_XDECREF(answer);
	return is_read;
}

bool ct_array_reader_finish(struct ct_array_reader *reader)
{
	Py_ssize_t count = reader->with_storage ? PyList_Size(reader->with_storage) : 0;
	PyObject *result;

	for (Py_ssize_t i = 0; i < count; i++) {
		PyObject *storage = PyObject_CallFunctionObjArgs(
			torch.storage_of, PyList_GetItem(reader->with_storage, i), NULL);
		bool is_held = storage && PyList_Append(reader->held, storage) == 0;

		Py_XDECREF(storage);
		if (!is_held)
			return false;
	}
	if (!reader->written)
		return true;
	result = PyObject_CallFunctionObjArgs(torch.mark_written, reader->written, NULL);
	Py_XDECREF(result);
	return result;
}
