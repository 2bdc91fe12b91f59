#include "copy/strategies/staged/layout.h"

#include <string.h>

#include "base/macros.h"
#include "copy/strategies/staged/cpu_copy.h"

/* An entry is aligned on the line as on the device, to a word of the kernel's or of the link's. */
#define SHORT_ALIGNMENT 16
#define LONG_ALIGNMENT 256
#define LONG_ENTRY_BYTES 4096

/* Less than this is likely to be read while it is still in the cache. */
#define LEAST_UNCACHED_BYTES (256 * CT_KIB)

/* Asking for pages takes a system call, which a few of them do not repay. */
#define LEAST_POPULATED_BYTES (32 * CT_KIB)

/* The CPU cannot guess where the next entries are, and short ones are all cache misses. */
#define ENTRIES_AHEAD 4
#define PREFETCHED_BYTES 512

void ct_layout_init(struct ct_layout *layout, void *room, const struct ct_batch *batch,
		    bool is_upload)
{
	const struct ct_place *largest = room;
	size_t position = 0;

	*layout = (struct ct_layout){ .places = room,
				      .count = batch->count,
				      .is_upload = is_upload,
				      .skips_cache = batch->total_bytes >= LEAST_UNCACHED_BYTES };
	layout->dsts = (void **)(layout->places + batch->count);
	layout->srcs = (const void **)(layout->dsts + batch->count);
	layout->sizes = (size_t *)(layout->srcs + batch->count);
	for (size_t i = 0; i < batch->count; i++) {
		char *dst = batch->dsts[i], *src = (char *)batch->srcs[i];
		char *device = is_upload ? dst : src;
		size_t bytes = batch->sizes[i];
		size_t alignment = bytes < LONG_ENTRY_BYTES ? SHORT_ALIGNMENT : LONG_ALIGNMENT;

		position += ((uintptr_t)device - position) & (alignment - 1);
		layout->places[i] =
			(struct ct_place){ is_upload ? src : dst, device, position, bytes };
		position += bytes;
		if (bytes == batch->largest_bytes)
			largest = &layout->places[i];
	}
	layout->line_bytes = position;
	layout->is_untouched = !is_upload && layout->skips_cache &&
			       batch->largest_bytes >= LEAST_POPULATED_BYTES &&
			       ct_page_was_untouched(largest->host + batch->largest_bytes / 2);
}

/* The first entry that ends after `position`. */
static const struct ct_place *find(const struct ct_layout *layout, size_t position)
{
	size_t low = 0, high = layout->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (layout->places[middle].start + layout->places[middle].bytes <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return layout->places + low;
}

#define for_each_place(place, layout, stretch)                                                     \
	for (const struct ct_place *(place) = find(layout, (stretch).start);                       \
	     (place) < (layout)->places + (layout)->count && (place)->start < (stretch).end;       \
	     (place)++)

/* The part of an entry within a stretch. Its start counts from the stretch's. */
static struct ct_place clip(const struct ct_place *place, struct ct_stretch stretch)
{
	size_t start = CT_MAX(place->start, stretch.start), skipped = start - place->start;

	return (struct ct_place){ place->host + skipped, place->device + skipped,
				  start - stretch.start,
				  CT_MIN(place->bytes - skipped, stretch.end - start) };
}

static void prefetch(const struct ct_place *place)
{
	for (size_t offset = 0; offset < CT_MIN(place->bytes, PREFETCHED_BYTES);
	     offset += CT_CACHE_LINE_BYTES)
		__builtin_prefetch(place->host + offset);
}

void ct_layout_move(const struct ct_layout *layout, struct ct_stretch stretch)
{
	for_each_place(place, layout, stretch) {
		struct ct_place part = clip(place, stretch);
		char *dst = layout->is_upload ? stretch.pinned + part.start : part.host;
		const char *src = layout->is_upload ? part.host : stretch.pinned + part.start;

		if (layout->places + layout->count - place > ENTRIES_AHEAD)
			prefetch(place + ENTRIES_AHEAD);
		if (layout->is_untouched && part.bytes >= LEAST_POPULATED_BYTES)
			ct_pages_populate(dst, part.bytes);
		if (layout->skips_cache)
			ct_copy_past_cache(dst, src, part.bytes);
		else
			memcpy(dst, src, part.bytes);
	}
	ct_copy_fence();
}

struct ct_batch ct_layout_batch(const struct ct_layout *layout, struct ct_stretch stretch)
{
	struct ct_batch batch = { .dsts = layout->dsts,
				  .srcs = layout->srcs,
				  .sizes = layout->sizes };

	for_each_place(place, layout, stretch) {
		struct ct_place part = clip(place, stretch);
		char *host = stretch.pinned ? stretch.pinned + part.start : part.host;

		layout->dsts[batch.count] = layout->is_upload ? part.device : host;
		layout->srcs[batch.count] = layout->is_upload ? host : part.device;
		layout->sizes[batch.count++] = part.bytes;
	}
	ct_batch_scan(&batch);
	return batch;
}
