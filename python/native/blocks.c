/* SPDX-License-Identifier: Apache-2.0 */
#include "python/native/blocks.h"

#include "copy/batch/rows.h"

/* The destinations or the sources. */
struct side {
	const char *name, *indices_name;
	bool is_written;
	struct ct_array_view first, indices;
	struct ct_layers layers;
};

static size_t block_bytes(const struct ct_array_view *view, int dim)
{
	size_t bytes = view->item_bytes;

	for (int i = dim + 1; i < view->ndim; i++)
		bytes *= (size_t)view->shape[i];
	return bytes;
}

static size_t stride_bytes(const struct ct_array_view *view, int dim)
{
	return view->shape[dim] > 1 ? (size_t)view->strides[dim] : block_bytes(view, dim);
}

/* Returns what is wrong with one of a side's arrays, or NULL. */
static const char *fault_in(const struct ct_array_view *view, const struct ct_array_view *first,
			    int dim)
{
	if (dim < 0 || dim >= view->ndim)
		return "has no such dimension as dim";
	if (view->bytes && (!ct_array_view_is_dense_from(view, dim + 1) ||
			    (int64_t)stride_bytes(view, dim) < (int64_t)block_bytes(view, dim)))
		return "has blocks that are not C-contiguous, or overlap, or run backwards";
	if (view->shape[dim] != first->shape[dim] || view->kind != first->kind ||
	    view->item_bytes != first->item_bytes ||
	    block_bytes(view, dim) != block_bytes(first, dim) ||
	    stride_bytes(view, dim) != stride_bytes(first, dim))
		return "differs from the first in its blocks' type, size, stride or number";
	return NULL;
}

static bool read_layers(struct ct_array_reader *reader, PyObject *arrays, int dim,
			struct side *side)
{
	for (Py_ssize_t i = 0; i < PyTuple_Size(arrays); i++) {
		struct ct_array_view later, *view = i ? &later : &side->first;
		const char *fault;

		if (!ct_array_reader_read(reader, PyTuple_GetItem(arrays, i), side->name, i,
					  side->is_written, view))
			return false;
		fault = fault_in(view, &side->first, dim);
		if (fault)
			return PyErr_Format(PyExc_ValueError, "%s[%zd] %s", side->name, i, fault);
		if (!ct_layers_add(&side->layers, view->data, dim, view->shape, view->strides))
			return false;
	}
	return side->layers.count || PyErr_Format(PyExc_ValueError, "%s has no layers", side->name);
}

static bool is_integers(const struct ct_array_view *view)
{
	return view->kind == DL_INT || view->kind == DL_UINT;
}

static size_t index_count(const struct side *side)
{
	return side->indices.bytes / side->indices.item_bytes;
}

static bool read_indices(struct ct_array_reader *reader, PyObject *array, int dim,
			 struct side *side)
{
	const struct ct_array_view *view = &side->indices;
	struct ct_rows rows = { 0 };

	if (!ct_array_reader_read(reader, array, side->indices_name, -1, false, &side->indices))
		return false;
	if (!is_integers(view) || (view->item_bytes != 4 && view->item_bytes != 8) ||
	    view->ndim > 1)
		return PyErr_Format(PyExc_TypeError,
				    "%s must be a flat array of 32- or 64-bit integers",
				    side->indices_name);
	if (!view->is_dense)
		return PyErr_Format(PyExc_ValueError, "%s is not C-contiguous", side->indices_name);
	rows.index_bytes = view->item_bytes;
	rows.src.indices = view->data;
	for (size_t i = 0; i < index_count(side) && !view->on_device; i++) {
		size_t index = ct_side_index(&rows, &rows.src, i);

		if (index >= (size_t)side->first.shape[dim])
			return PyErr_Format(PyExc_IndexError,
					    "%s[%zu] is %zd, and %s has %zd blocks",
					    side->indices_name, i, (Py_ssize_t)index, side->name,
					    (Py_ssize_t)side->first.shape[dim]);
	}
	return true;
}

static bool check_alike(const struct side *dst, const struct side *src, int dim)
{
	if (dst->layers.count != src->layers.count)
		return PyErr_Format(PyExc_ValueError, "dst has %zu layers and src has %zu",
				    dst->layers.count, src->layers.count);
	if (block_bytes(&dst->first, dim) != block_bytes(&src->first, dim))
		return PyErr_Format(PyExc_ValueError, "dst has blocks of %zu bytes and src of %zu",
				    block_bytes(&dst->first, dim), block_bytes(&src->first, dim));
	if (index_count(dst) != index_count(src))
		return PyErr_Format(PyExc_ValueError,
				    "there are %zu dst_indices and %zu src_indices",
				    index_count(dst), index_count(src));
	if (dst->indices.item_bytes != src->indices.item_bytes)
		return PyErr_Format(PyExc_TypeError,
				    "dst_indices and src_indices must be of one width");
	return true;
}

static bool read_flag(struct ct_array_reader *reader, PyObject *array, unsigned **flag)
{
	struct ct_array_view view;

	if (array == Py_None)
		return true;
	if (!ct_array_reader_read(reader, array, "out_of_range", -1, true, &view))
		return false;
	*flag = (unsigned *)view.data;
	return (is_integers(&view) && view.item_bytes == sizeof(**flag) &&
		view.bytes == sizeof(**flag)) ||
	       PyErr_Format(PyExc_TypeError, "out_of_range must be an array of one 32-bit integer");
}

static bool read_side(struct ct_array_reader *reader, PyObject *arrays, PyObject *indices, int dim,
		      struct side *side)
{
	return read_layers(reader, arrays, dim, side) && read_indices(reader, indices, dim, side);
}

bool ct_schedule_blocks(struct ct_schedule *schedule, struct ct_array_reader *reader,
			const struct ct_block_arguments *arguments, bool *is_unchecked)
{
	struct side dst = { .name = "dst", .indices_name = "dst_indices", .is_written = true };
	struct side src = { .name = "src", .indices_name = "src_indices" };
	struct copytune_blocks *blocks = ct_schedule_add_rows(schedule);
	int dim = arguments->dim;
	bool is_read;

	if (!blocks)
		return false;
	is_read = read_side(reader, arguments->dsts, arguments->dst_indices, dim, &dst) &&
		  read_side(reader, arguments->srcs, arguments->src_indices, dim, &src);
	blocks->dst_layers = dst.layers.starts;
	blocks->src_layers = (const void *const *)src.layers.starts;
	if (!is_read || !check_alike(&dst, &src, dim) ||
	    !read_flag(reader, arguments->out_of_range, &blocks->out_of_range) ||
	    !ct_schedule_check_types(schedule, &dst.first, &src.first, "dst", "src", 0))
		return false;
	blocks->layer_count = dst.layers.count;
	blocks->block_bytes = block_bytes(&dst.first, dim);
	blocks->index_count = index_count(&dst);
	blocks->index_bytes = dst.indices.item_bytes;
	blocks->dst_stride_bytes = stride_bytes(&dst.first, dim);
	blocks->src_stride_bytes = stride_bytes(&src.first, dim);
	blocks->dst_blocks = (size_t)dst.first.shape[dim];
	blocks->src_blocks = (size_t)src.first.shape[dim];
	blocks->dst_indices = dst.indices.data;
	blocks->src_indices = src.indices.data;
	*is_unchecked = !blocks->out_of_range && (dst.indices.on_device || src.indices.on_device);
	return true;
}
