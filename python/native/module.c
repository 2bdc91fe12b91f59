/* SPDX-License-Identifier: Apache-2.0 */
/* The functions of copytune._native, which _native.pyi declares. */
#include "python/native/blocks.h"
#include "python/native/exports.h"
#include "python/native/submit.h"

#include "base/macros.h"
#include "copy/driver/driver.h"

static PyObject *cuda_error, *wake_keeper;

static PyObject *bind_to(PyObject *module, PyObject *arguments)
{
	PyObject *batch, *blocks, *load, *classify, *notes, *error, *wake;

	(void)module;
	if (!PyArg_ParseTuple(arguments, "OOOOOOO", &batch, &blocks, &load, &classify, &notes,
			      &error, &wake) ||
	    !ct_array_readers_bind(classify, notes))
		return NULL;
	ct_library = (struct ct_library){ PyLong_AsVoidPtr(batch), PyLong_AsVoidPtr(blocks),
					  PyLong_AsVoidPtr(load) };
	cuda_error = Py_NewRef(error);
	wake_keeper = Py_NewRef(wake);
	Py_RETURN_NONE;
}

static bool read_options(PyObject *packed, struct copytune_options *options)
{
	Py_ssize_t size;
	char *bytes;

	if (PyBytes_AsStringAndSize(packed, &bytes, &size))
		return false;
	memcpy(options, bytes, CT_MIN((size_t)size, sizeof(*options)));
	return true;
}

/* The arrays are held whatever else fails. */
static bool settle(struct ct_submission *it, struct ct_array_reader *reader)
{
	bool wakes = it->is_in_flight && ct_ticket_issue(it->ticket, reader->held);
	PyObject *woken = wakes ? PyObject_CallNoArgs(wake_keeper) : Py_NewRef(Py_None);
	bool is_settled = woken && ct_array_reader_finish(reader);

	Py_XDECREF(woken);
	ct_tickets_release(it->is_in_flight ? NULL : it->ticket);
	ct_tickets_release(it->ended);
	return is_settled;
}

/* Submits what has been read and scheduled. False with an exception. */
static bool run(struct ct_submission *it, struct ct_array_reader *reader)
{
	PyThreadState *state;
	PyObject *error;
	CUresult result;

	if (!ct_array_reader_locate(reader, &it->location))
		return false;
	if (reader->exports && PyList_Size(reader->exports))
		it->exports = reader->exports;
	state = PyEval_SaveThread();
	result = ct_submit(it);
	PyEval_RestoreThread(state);
	if (!settle(it, reader))
		return false;
	if (result && (error = PyObject_CallFunction(cuda_error, "i", result))) {
		PyErr_SetObject(cuda_error, error);
		Py_DECREF(error);
	} else if (it->has_skipped) {
		PyErr_SetString(PyExc_IndexError,
				"an index on the device is out of range; its block "
				"was skipped, and the others were copied");
	}
	return !result && !it->has_skipped;
}

static PyObject *end(bool has_succeeded, struct ct_submission *it, struct ct_array_reader *reader)
{
	/* An exception's traceback can keep the list alive. */
	if (reader->exports && !it->is_in_flight)
		PyList_SetSlice(reader->exports, 0, PY_SSIZE_T_MAX, NULL);
	ct_schedule_free(&it->schedule);
	ct_array_reader_close(reader);
	return has_succeeded ? Py_NewRef(Py_None) : NULL;
}

static bool schedule_pairs(struct ct_schedule *schedule, struct ct_array_reader *reader,
			   PyObject *dsts, PyObject *srcs)
{
	Py_ssize_t count = PyTuple_Size(dsts);
	struct ct_array_view dst, src;

	if (count != PyTuple_Size(srcs))
		return PyErr_Format(PyExc_ValueError, "there are %zd dsts and %zd srcs", count,
				    PyTuple_Size(srcs));
	if (!ct_list_init(&schedule->flat, (size_t)count + 1))
		return PyErr_NoMemory();
	for (Py_ssize_t i = 0; i < count; i++)
		if (!ct_array_reader_read(reader, PyTuple_GetItem(dsts, i), "dsts", i, true,
					  &dst) ||
		    !ct_array_reader_read(reader, PyTuple_GetItem(srcs, i), "srcs", i, false,
					  &src) ||
		    !ct_schedule_pair(schedule, &dst, &src, i))
			return false;
	return true;
}

static PyObject *copy_batch(PyObject *module, PyObject *arguments)
{
	struct ct_submission it = { .keeps = true };
	PyObject *dsts, *srcs, *stream, *options;
	struct ct_array_reader reader;

	(void)module;
	if (!PyArg_ParseTuple(arguments, "O!O!OO", &PyTuple_Type, &dsts, &PyTuple_Type, &srcs,
			      &stream, &options))
		return NULL;
	return end(ct_array_reader_open(&reader, stream, (PyObject *[]){ dsts, srcs, NULL }) &&
			   read_options(options, &it.options) &&
			   schedule_pairs(&it.schedule, &reader, dsts, srcs) && run(&it, &reader),
		   &it, &reader);
}

static PyObject *copy_blocks(PyObject *module, PyObject *arguments)
{
	struct ct_submission it = { .keeps = true };
	struct ct_block_arguments blocks;
	PyObject *stream, *options;
	struct ct_array_reader reader;

	(void)module;
	if (!PyArg_ParseTuple(arguments, "O!O!OOiOOO", &PyTuple_Type, &blocks.dsts, &PyTuple_Type,
			      &blocks.srcs, &blocks.dst_indices, &blocks.src_indices, &blocks.dim,
			      &blocks.out_of_range, &stream, &options))
		return NULL;
	return end(ct_array_reader_open(&reader, stream,
					(PyObject *[]){ blocks.dsts, blocks.srcs,
							blocks.dst_indices, blocks.src_indices,
							blocks.out_of_range, NULL }) &&
			   read_options(options, &it.options) &&
			   ct_schedule_blocks(&it.schedule, &reader, &blocks, &it.checks) &&
			   run(&it, &reader),
		   &it, &reader);
}

static PyObject *copy_addresses(PyObject *module, PyObject *arguments)
{
	struct ct_submission it = { 0 };
	PyObject *dsts, *srcs, *sizes, *stream, *options;
	struct ct_array_reader reader;
	Py_ssize_t count;

	(void)module;
	if (!PyArg_ParseTuple(arguments, "OOOnOO", &dsts, &srcs, &sizes, &count, &stream, &options))
		return NULL;
	it.schedule.flat.batch = (struct ct_batch){ .dsts = PyLong_AsVoidPtr(dsts),
						    .srcs = PyLong_AsVoidPtr(srcs),
						    .sizes = PyLong_AsVoidPtr(sizes),
						    .count = (size_t)count };
	return end(ct_array_reader_open(&reader, stream, NULL) &&
			   read_options(options, &it.options) && run(&it, &reader),
		   &it, &reader);
}

static PyObject *load_kernel(PyObject *module, PyObject *stream)
{
	struct ct_submission it = { .loads_kernel = true };
	struct ct_array_reader reader;

	(void)module;
	return end(ct_array_reader_open(&reader, stream, NULL) && run(&it, &reader), &it, &reader);
}

static PyObject *release_ended(PyObject *module, PyObject *unused)
{
	PyThreadState *state = PyEval_SaveThread();
	struct ct_ticket *ended = ct_tickets_collect(true);

	(void)module, (void)unused;
	/* For good: what the keeper's thread frees must not spoil another thread's capture. */
	if (ended)
		ct_cuda.cuThreadExchangeStreamCaptureMode(&(int){ CU_STREAM_CAPTURE_MODE_RELAXED });
	PyEval_RestoreThread(state);
	ct_tickets_release(ended);
	return PyBool_FromLong(ct_tickets_remain());
}

static PyObject *stop(PyObject *module, PyObject *unused)
{
	(void)module, (void)unused;
	ct_exports_stop();
	Py_RETURN_NONE;
}

static PyObject *forget_held(PyObject *module, PyObject *unused)
{
	(void)module, (void)unused;
	ct_tickets_forget();
	Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
	static PyMethodDef functions[] = {
		{ "bind", bind_to, METH_VARARGS, NULL },
		{ "copy_batch", copy_batch, METH_VARARGS, NULL },
		{ "copy_blocks", copy_blocks, METH_VARARGS, NULL },
		{ "copy_addresses", copy_addresses, METH_VARARGS, NULL },
		{ "load_kernel", load_kernel, METH_O, NULL },
		{ "release_ended", release_ended, METH_NOARGS, NULL },
		{ "stop", stop, METH_NOARGS, NULL },
		{ "forget_held", forget_held, METH_NOARGS, NULL },
		{ 0 },
	};
	static struct PyModuleDef definition = { .m_base = PyModuleDef_HEAD_INIT,
						 .m_name = "copytune._native",
						 .m_size = -1,
						 .m_methods = functions };

	/*
	 * keep.c, exports.c and reader.c rely on the GIL, so this does not declare
	 * Py_MOD_GIL_NOT_USED. Free-threaded Python then turns the GIL on.
	 */
	return PyModule_Create(&definition);
}
