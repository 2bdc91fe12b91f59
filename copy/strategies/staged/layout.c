/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/strategies/staged/layout.h"

#include <string.h>

#include "base/macros.h"
#include "copy/host/cpu_copy.h"

/* An entry has the same alignment when packed as on the device, for the kernel or for the link. */
#define SHORT_ALIGNMENT 16
#define LONG_ALIGNMENT 256
#define LONG_ENTRY_BYTES 4096

/* A batch smaller than this is likely to be read while it is still in the cache. */
#define LEAST_UNCACHED_BYTES (256 * CT_KIB)

/* The CPU cannot guess where the next entries are, and short ones are all cache misses. */
#define ENTRIES_AHEAD 4
#define ROWS_AHEAD 16
#define PREFETCHED_BYTES 512

static void init_slices(struct ct_layout *layout, const CUDA_MEMCPY3D *volume)
{
	const struct ct_copy_end *host = layout->is_upload ? &volume->src : &volume->dst;

	layout->volume = volume;
	layout->slice_bytes = volume->Height * volume->WidthInBytes;
	if (volume->Depth > 1)
		layout->host_slice_gap = (host->height - volume->Height) * host->pitch;
}

void ct_layout_init(struct ct_layout *layout, void *room, const struct ct_batch *batch,
		    bool is_upload)
{
	const struct ct_rows *rows = batch->rows;
	size_t count = ct_batch_entries(batch), position = 0;

	*layout = (struct ct_layout){ .segments = room,
				      .count = count,
				      .is_upload = is_upload,
				      .populated_bytes = SIZE_MAX,
				      .skips_cache = batch->total_bytes >= LEAST_UNCACHED_BYTES };
	layout->dsts = (void **)(layout->segments + count);
	layout->srcs = (const void **)(layout->dsts + count);
	layout->sizes = (size_t *)(layout->srcs + count);
	for (size_t i = 0; i < count; i++) {
		char *dst = batch->dsts[i], *src = (char *)batch->srcs[i];
		char *device = is_upload ? dst : src;
		size_t bytes = rows ? rows->bytes : batch->sizes[i];
		size_t alignment = bytes < LONG_ENTRY_BYTES ? SHORT_ALIGNMENT : LONG_ALIGNMENT;

		if (!rows)
			position += ((uintptr_t)device - position) & (alignment - 1);
		layout->segments[i] =
			(struct ct_segment){ is_upload ? src : dst, device, position, bytes };
		position += bytes;
	}
	layout->packed_bytes = rows ? batch->total_bytes : position;
	if (rows) {
		layout->host_pitch = (is_upload ? rows->src : rows->dst).stride_bytes;
		layout->device_pitch = (is_upload ? rows->dst : rows->src).stride_bytes;
	}
	if (ct_batch_volume(batch))
		init_slices(layout, rows->volume);
}

char *ct_layout_host_span(const struct ct_layout *layout)
{
	const struct ct_segment *first = layout->segments;
	bool has_gaps = layout->host_pitch && layout->host_pitch != first->bytes;

	return layout->count == 1 && !has_gaps && !layout->host_slice_gap ? first->host : NULL;
}

/* The first entry that ends after `position`. */
static const struct ct_segment *find(const struct ct_layout *layout, size_t position)
{
	size_t low = 0, high = layout->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (layout->segments[middle].start + layout->segments[middle].bytes <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return layout->segments + low;
}

#define for_each_segment(segment, layout, extent)                                                  \
	for (const struct ct_segment *(segment) = find(layout, (extent).start);                    \
	     (segment) < (layout)->segments + (layout)->count && (segment)->start < (extent).end;  \
	     (segment)++)

/* The part of an entry within an extent. Its start counts from the extent's. */
static struct ct_segment clip(const struct ct_segment *segment, struct ct_extent extent)
{
	size_t start = CT_MAX(segment->start, extent.start), skipped = start - segment->start;

	return (struct ct_segment){ segment->host + skipped, segment->device + skipped,
				    start - extent.start,
				    CT_MIN(segment->bytes - skipped, extent.end - start) };
}

static void prefetch(const struct ct_segment *segment)
{
	for (size_t offset = 0; offset < CT_MIN(segment->bytes, PREFETCHED_BYTES);
	     offset += CT_CACHE_LINE_BYTES)
		__builtin_prefetch(segment->host + offset);
}

static inline void move(void *context, char *host, char *pinned, size_t bytes)
{
	const struct ct_layout *layout = context;
	char *dst = layout->is_upload ? pinned : host;
	const char *src = layout->is_upload ? host : pinned;

	if (bytes >= layout->populated_bytes)
		ct_pages_populate(dst, bytes);
	if (layout->skips_cache)
		ct_copy_past_cache(dst, src, bytes);
	else
		memcpy(dst, src, bytes);
}

static inline void visit_entries(const struct ct_layout *layout, struct ct_extent extent,
				 ct_layout_visitor *visit, void *context)
{
	for_each_segment(segment, layout, extent)
	{
		struct ct_segment part = clip(segment, extent);

		if (layout->segments + layout->count - segment > ENTRIES_AHEAD)
			prefetch(segment + ENTRIES_AHEAD);
		visit(context, part.host, extent.pinned + part.start, part.bytes);
	}
}

/* The rest of the row at `position`. */
static struct ct_segment row_from(const struct ct_layout *layout, size_t position)
{
	const struct ct_segment *first = layout->segments;
	size_t row = position / first->bytes, skipped = position % first->bytes;
	size_t gaps = layout->volume ? position / layout->slice_bytes * layout->host_slice_gap : 0;

	return (struct ct_segment){ first->host + row * layout->host_pitch + gaps + skipped,
				    first->device + row * layout->device_pitch + skipped, position,
				    first->bytes - skipped };
}

/* Rows with no gaps between them on the host are visited as one run. */
static inline void visit_rows(const struct ct_layout *layout, struct ct_extent extent,
			      ct_layout_visitor *visit, void *context)
{
	size_t width = layout->segments->bytes, left = extent.end - extent.start;
	struct ct_segment row = row_from(layout, extent.start);
	size_t bytes = layout->host_pitch == width ? left : CT_MIN(row.bytes, left);
	char *host = row.host, *pinned = extent.pinned;

	for (; left; left -= bytes, bytes = CT_MIN(width, left)) {
		__builtin_prefetch(host + ROWS_AHEAD * layout->host_pitch);
		visit(context, host, pinned, bytes);
		host += bytes + layout->host_pitch - width;
		pinned += bytes;
	}
}

static inline void visit_slices(const struct ct_layout *layout, struct ct_extent extent,
				ct_layout_visitor *visit, void *context)
{
	for (struct ct_extent part = extent; part.start < extent.end; part.start = part.end) {
		size_t slice_end = (part.start / layout->slice_bytes + 1) * layout->slice_bytes;

		part.end = CT_MIN(slice_end, extent.end);
		part.pinned = extent.pinned + (part.start - extent.start);
		visit_rows(layout, part, visit, context);
	}
}

void ct_layout_visit(const struct ct_layout *layout, struct ct_extent extent,
		     ct_layout_visitor *visit, void *context)
{
	if (layout->host_slice_gap)
		visit_slices(layout, extent, visit, context);
	else if (layout->host_pitch)
		visit_rows(layout, extent, visit, context);
	else
		visit_entries(layout, extent, visit, context);
}

/* Flattened, so that a short row costs no call through a pointer. */
__attribute__((flatten)) void ct_layout_copy(const struct ct_layout *layout,
					     struct ct_extent extent)
{
	ct_layout_visit(layout, extent, move, (void *)layout);
	ct_copy_fence();
}

/*
 * Up to `bytes` of the `left` that remain, but less if that would leave a short last chunk. The
 * driver would send that by the compute queue, where it waits for kernels.
 */
static size_t take(size_t bytes, size_t left)
{
	if (bytes >= left)
		return left;
	if (left - bytes >= CT_INLINE_UPLOAD_BYTES || bytes < 2 * CT_INLINE_UPLOAD_BYTES)
		return bytes;
	return bytes - CT_INLINE_UPLOAD_BYTES;
}

/*
 * A chunk of a strided batch is a number of whole rows, or a part of one row. In a volume, rows of
 * several slices must make up whole slices.
 */
size_t ct_layout_chunk_end(const struct ct_layout *layout, size_t start, size_t bytes)
{
	size_t width = layout->segments->bytes, slice = layout->slice_bytes;
	size_t unit = slice ? slice : width, left = layout->packed_bytes - start;

	if (!layout->host_pitch)
		return start + take(bytes, left);
	if (start % width || bytes < width)
		return start + take(bytes, width - start % width);
	if (slice && (start % slice || bytes < slice)) {
		unit = width;
		left = slice - start % slice;
	}
	bytes = take(bytes, left);
	return start + CT_MAX(bytes - bytes % unit, unit);
}

static struct ct_batch batch_of_rows(struct ct_layout *layout, struct ct_extent extent)
{
	struct ct_segment row = row_from(layout, extent.start);
	size_t bytes = extent.end - extent.start, width = CT_MIN(row.bytes, bytes);
	size_t host_pitch = extent.pinned ? width : layout->host_pitch;
	char *host = extent.pinned ? extent.pinned : row.host;

	if (layout->is_upload)
		ct_strided_init(&layout->part.strided, row.device, layout->device_pitch, host,
				host_pitch, width, bytes / width);
	else
		ct_strided_init(&layout->part.strided, host, host_pitch, row.device,
				layout->device_pitch, width, bytes / width);
	return layout->part.strided.batch;
}

static struct ct_batch batch_of_volume(struct ct_layout *layout, struct ct_extent extent)
{
	CUDA_MEMCPY3D part =
		ct_volume_part(layout->volume, extent.start, extent.end - extent.start);

	if (extent.pinned)
		*(layout->is_upload ? &part.src : &part.dst) = ct_packed_end(&part, extent.pinned);
	ct_volume_init(&layout->part, &part);
	return layout->part.strided.batch;
}

static struct ct_batch batch_of_entries(const struct ct_layout *layout, struct ct_extent extent)
{
	struct ct_batch batch = { .dsts = layout->dsts,
				  .srcs = layout->srcs,
				  .sizes = layout->sizes };

	for_each_segment(segment, layout, extent)
	{
		struct ct_segment part = clip(segment, extent);
		char *host = extent.pinned ? extent.pinned + part.start : part.host;

		layout->dsts[batch.count] = layout->is_upload ? part.device : host;
		layout->srcs[batch.count] = layout->is_upload ? host : part.device;
		layout->sizes[batch.count++] = part.bytes;
	}
	return batch;
}

struct ct_batch ct_layout_batch(struct ct_layout *layout, struct ct_extent extent)
{
	struct ct_batch batch = layout->volume       ? batch_of_volume(layout, extent)
				: layout->host_pitch ? batch_of_rows(layout, extent)
						     : batch_of_entries(layout, extent);

	ct_batch_scan(&batch);
	return batch;
}
