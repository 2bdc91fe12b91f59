/* SPDX-License-Identifier: Apache-2.0 */
#include "python/native/schedule.h"

#include "base/array.h"

/* Each costs the host 16 bytes and some nanoseconds. */
#define MOST_LAYERS ((size_t)1 << 24)

/* The dimensions that a pair has in common, but for those of one element. */
struct walk {
	int ndim;
	int64_t shape[CT_MOST_DIMENSIONS], dst[CT_MOST_DIMENSIONS], src[CT_MOST_DIMENSIONS];
};

struct copytune_blocks *ct_schedule_add_rows(struct ct_schedule *schedule)
{
	struct copytune_blocks *rows =
		ct_array_grow(schedule->rows, schedule->row_count, sizeof(*rows));

	if (!rows)
		return (struct copytune_blocks *)PyErr_NoMemory();
	schedule->rows = rows;
	rows += schedule->row_count++;
	*rows = (struct copytune_blocks){ .size = sizeof(*rows) };
	return rows;
}

void ct_schedule_free(struct ct_schedule *schedule)
{
	ct_list_free(&schedule->flat);
	for (size_t i = 0; i < schedule->row_count; i++) {
		free((void *)schedule->rows[i].dst_layers);
		free((void *)schedule->rows[i].src_layers);
	}
	free(schedule->rows);
}

bool ct_layers_add(struct ct_layers *layers, char *data, int ndim, const int64_t *shape,
		   const int64_t *strides)
{
	void **starts;

	if (ndim > 0) {
		for (int64_t i = 0; i < *shape; i++)
			if (!ct_layers_add(layers, data + i * *strides, ndim - 1, shape + 1,
					   strides + 1))
				return false;
		return true;
	}
	if (layers->count == MOST_LAYERS) {
		PyErr_SetString(PyExc_ValueError,
				"an array is in too many pieces: make it contiguous first");
		return false;
	}
	starts = ct_array_grow(layers->starts, layers->count, sizeof(*starts));
	if (!starts)
		return PyErr_NoMemory();
	layers->starts = starts;
	starts[layers->count++] = data;
	return true;
}

static bool is_bytes(const struct ct_array_view *view)
{
	return view->item_bytes == 1 && (view->kind == DL_UINT || view->kind == DL_INT);
}

/* The warning points at the caller of the package's function. */
static bool warn(struct ct_schedule *schedule, const char *what, const char *dst_name,
		 const char *src_name, Py_ssize_t index)
{
	if (schedule->has_warned)
		return true;
	schedule->has_warned = true;
	return PyErr_WarnFormat(
		       PyExc_UserWarning, 2,
		       "%s[%zd] and %s[%zd] differ in %s, so bytes are copied and not values; "
		       "if that is meant, view either as bytes",
		       dst_name, index, src_name, index, what) == 0;
}

bool ct_schedule_check_types(struct ct_schedule *schedule, const struct ct_array_view *dst,
			     const struct ct_array_view *src, const char *dst_name,
			     const char *src_name, Py_ssize_t index)
{
	if ((dst->kind == src->kind && dst->item_bytes == src->item_bytes) || !dst->bytes ||
	    is_bytes(dst) || is_bytes(src) || dst->kind == DL_OPAQUE || src->kind == DL_OPAQUE)
		return true;
	return warn(schedule, "type", dst_name, src_name, index);
}

static void squeeze(struct ct_array_view *view)
{
	int kept = 0;

	for (int i = 0; i < view->ndim; i++) {
		view->shape[kept] = view->shape[i];
		view->strides[kept] = view->strides[i];
		kept += view->shape[i] != 1;
	}
	view->ndim = kept;
}

static bool have_one_shape(const struct ct_array_view *a, const struct ct_array_view *b)
{
	for (int i = 0; i < a->ndim && a->ndim == b->ndim; i++)
		if (a->shape[i] != b->shape[i])
			return false;
	return a->ndim == b->ndim;
}

/* Takes a dense view's bytes as an array like `other`. */
static void reshape(struct ct_array_view *dense, const struct ct_array_view *other)
{
	int64_t bytes = (int64_t)other->item_bytes;

	dense->item_bytes = other->item_bytes;
	dense->ndim = other->ndim;
	for (int i = other->ndim - 1; i >= 0; bytes *= other->shape[i--]) {
		dense->shape[i] = other->shape[i];
		dense->strides[i] = bytes;
	}
}

static void set_dimension(struct walk *walk, int i, int64_t count, int64_t dst, int64_t src)
{
	walk->shape[i] = count;
	walk->dst[i] = dst;
	walk->src[i] = src;
}

static void move_dimension(struct walk *walk, int to, int from)
{
	set_dimension(walk, to, walk->shape[from], walk->dst[from], walk->src[from]);
}

/* By the destination's falling strides, with each of those turned to run forwards. */
static void sort_dimensions(struct walk *walk, struct ct_array_view *dst, struct ct_array_view *src)
{
	for (walk->ndim = 0; walk->ndim < dst->ndim; walk->ndim++) {
		int64_t count = dst->shape[walk->ndim], to = dst->strides[walk->ndim],
			from = src->strides[walk->ndim];
		int at = walk->ndim;

		if (to < 0) {
			dst->data += (count - 1) * to;
			src->data += (count - 1) * from;
			to = -to;
			from = -from;
		}
		for (; at > 0 && walk->dst[at - 1] < to; at--)
			move_dimension(walk, at, at - 1);
		set_dimension(walk, at, count, to, from);
	}
}

static bool overlaps_itself(const struct walk *walk, int64_t item_bytes)
{
	int64_t reach = item_bytes;

	for (int i = walk->ndim - 1; i >= 0; i--) {
		if (walk->dst[i] < reach)
			return true;
		reach += (walk->shape[i] - 1) * walk->dst[i];
	}
	return false;
}

/* Joins dimensions that run on into each other, and returns the bytes that are then in one run. */
static int64_t join_dimensions(struct walk *walk, int64_t item_bytes)
{
	int kept = 0, last;

	for (int i = 0; i < walk->ndim; i++) {
		if (kept && walk->dst[kept - 1] == walk->shape[i] * walk->dst[i] &&
		    walk->src[kept - 1] == walk->shape[i] * walk->src[i])
			set_dimension(walk, kept - 1, walk->shape[kept - 1] * walk->shape[i],
				      walk->dst[i], walk->src[i]);
		else
			move_dimension(walk, kept++, i);
	}
	last = kept - 1;
	walk->ndim = kept;
	if (!kept || walk->dst[last] != item_bytes || walk->src[last] != item_bytes)
		return item_bytes;
	walk->ndim--;
	return walk->shape[last] * item_bytes;
}

/* The longest dimension that can be a stride becomes the rows, and the others are layers. */
static bool add_walk(struct ct_schedule *schedule, struct walk *walk, char *dst, char *src,
		     int64_t width)
{
	struct copytune_blocks *rows = ct_schedule_add_rows(schedule);
	struct ct_layers dsts = { 0 }, srcs = { 0 };
	int longest = -1;
	bool is_added;

	if (!rows)
		return false;
	for (int i = 0; i < walk->ndim; i++)
		if (walk->src[i] >= width &&
		    (longest < 0 || walk->shape[i] >= walk->shape[longest]))
			longest = i;
	rows->block_bytes = (size_t)width;
	rows->dst_stride_bytes = (size_t)(longest < 0 ? width : walk->dst[longest]);
	rows->src_stride_bytes = (size_t)(longest < 0 ? width : walk->src[longest]);
	rows->index_count = rows->dst_blocks = rows->src_blocks =
		longest < 0 ? 1 : (size_t)walk->shape[longest];
	if (longest >= 0)
		walk->shape[longest] = 1;
	is_added = ct_layers_add(&dsts, dst, walk->ndim, walk->shape, walk->dst) &&
		   ct_layers_add(&srcs, src, walk->ndim, walk->shape, walk->src);
	rows->dst_layers = dsts.starts;
	rows->src_layers = (const void *const *)srcs.starts;
	rows->layer_count = dsts.count;
	return is_added;
}

static bool add_strided(struct ct_schedule *schedule, struct ct_array_view *dst,
			struct ct_array_view *src, Py_ssize_t index)
{
	struct walk walk;
	int64_t width;

	if (dst->is_dense || src->is_dense)
		reshape(dst->is_dense ? dst : src, dst->is_dense ? src : dst);
	if (!have_one_shape(dst, src)) {
		PyErr_Format(PyExc_ValueError,
			     "dsts[%zd] and srcs[%zd] are not C-contiguous, and differ in shape",
			     index, index);
		return false;
	}
	sort_dimensions(&walk, dst, src);
	if (overlaps_itself(&walk, (int64_t)dst->item_bytes)) {
		PyErr_Format(PyExc_ValueError, "dsts[%zd] is not C-contiguous, and overlaps itself",
			     index);
		return false;
	}
	width = join_dimensions(&walk, (int64_t)dst->item_bytes);
	if (walk.ndim)
		return add_walk(schedule, &walk, dst->data, src->data, width);
	ct_list_add(&schedule->flat, dst->data, src->data, (size_t)width);
	return true;
}

bool ct_schedule_pair(struct ct_schedule *schedule, struct ct_array_view *dst,
		      struct ct_array_view *src, Py_ssize_t index)
{
	if (dst->bytes != src->bytes) {
		PyErr_Format(PyExc_ValueError, "dsts[%zd] has %zu bytes and srcs[%zd] has %zu",
			     index, dst->bytes, index, src->bytes);
		return false;
	}
	if (!dst->bytes)
		return true;
	squeeze(dst);
	squeeze(src);
	if (!ct_schedule_check_types(schedule, dst, src, "dsts", "srcs", index) ||
	    (dst->ndim > 1 && src->ndim > 1 && !have_one_shape(dst, src) && !is_bytes(dst) &&
	     !is_bytes(src) && !warn(schedule, "shape", "dsts", "srcs", index)))
		return false;
	if (!dst->is_dense || !src->is_dense)
		return add_strided(schedule, dst, src, index);
	ct_list_add(&schedule->flat, dst->data, src->data, dst->bytes);
	return true;
}
