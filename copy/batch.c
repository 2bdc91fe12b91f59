#include "copy/batch.h"

#include "policy/util.h"

static inline void widen(struct ct_span *span, const void *address, size_t bytes)
{
	span->low = CT_MIN(span->low, (uintptr_t)address);
	span->high = CT_MAX(span->high, (uintptr_t)address + bytes);
}

bool ct_batch_survey(struct ct_batch *batch)
{
	struct ct_span dst = { UINTPTR_MAX, 0 }, src = { UINTPTR_MAX, 0 };
	size_t copies = batch->count, total_bytes = 0, largest_bytes = 0;

	for (size_t i = 0; i < batch->count; i++) {
		size_t bytes = batch->sizes[i];

		if (__builtin_expect(bytes == 0, 0)) {
			copies--;
			continue;
		}
		total_bytes += bytes;
		largest_bytes = CT_MAX(largest_bytes, bytes);
		widen(&dst, batch->dsts[i], bytes);
		widen(&src, batch->srcs[i], bytes);
	}
	batch->copies = copies;
	batch->total_bytes = total_bytes;
	batch->largest_bytes = largest_bytes;
	batch->dst_span = dst;
	batch->src_span = src;
	return dst.low != 0 && src.low != 0 && largest_bytes <= PTRDIFF_MAX;
}
