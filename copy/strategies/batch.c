#include "copy/strategies/batch.h"

#include "base/macros.h"

/* From this count, vectors repay their start. */
#define LONG_BATCH 32

/*
 * Returns false for a NULL pointer, for an address or size with its top bit set, which could wrap
 * around and escape its span, and, unless `skip_empties`, for a size of 0. The compiler vectorises
 * the form that does not skip, which matters: for a long batch this loop is much of the call.
 */
static inline __attribute__((always_inline)) bool scan(struct ct_batch *batch, bool skip_empties)
{
	void *const *dsts = batch->dsts;
	const void *const *srcs = batch->srcs;
	const size_t *sizes = batch->sizes, count = batch->count;
	intptr_t dst_low = INTPTR_MAX, dst_high = 0, src_low = INTPTR_MAX, src_high = 0,
		 largest = 0;
	size_t copies = count, total_bytes = 0;
	uintptr_t signs = 0;

	for (size_t i = 0; i < count; i++) {
		uintptr_t dst = (uintptr_t)dsts[i], src = (uintptr_t)srcs[i], bytes = sizes[i];

		if (skip_empties && bytes == 0) {
			copies--;
			continue;
		}
		total_bytes += bytes;
		largest = CT_MAX(largest, (intptr_t)bytes);
		dst_low = CT_MIN(dst_low, (intptr_t)dst);
		src_low = CT_MIN(src_low, (intptr_t)src);
		dst_high = CT_MAX(dst_high, (intptr_t)(dst + bytes));
		src_high = CT_MAX(src_high, (intptr_t)(src + bytes));
		signs |= (bytes - 1) | (dst + bytes) | (src + bytes);
	}
	batch->copies = copies;
	batch->total_bytes = total_bytes;
	batch->largest_bytes = (size_t)largest;
	batch->dst_span = (struct ct_span){ (uintptr_t)dst_low, (uintptr_t)dst_high };
	batch->src_span = (struct ct_span){ (uintptr_t)src_low, (uintptr_t)src_high };
	return dst_low > 0 && src_low > 0 && signs <= INTPTR_MAX;
}

#ifdef __x86_64__
#define HAS_VECTORS __builtin_cpu_supports("avx2")
#define WITH_VECTORS __attribute__((target("avx2")))
#else
#define HAS_VECTORS true
#define WITH_VECTORS
#endif

WITH_VECTORS static bool scan_without_empties(struct ct_batch *batch)
{
	return scan(batch, false);
}

bool ct_batch_scan(struct ct_batch *batch)
{
	if (batch->count >= LONG_BATCH && HAS_VECTORS && scan_without_empties(batch))
		return true;
	return scan(batch, true);
}
