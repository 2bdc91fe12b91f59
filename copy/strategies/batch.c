#include "copy/strategies/batch.h"

#include <stdlib.h>

#include "base/macros.h"

/* From this count, vectors repay their start. */
#define LONG_BATCH 32

/*
 * An address or size with its top bit set could wrap around and escape its span. The compiler
 * vectorises the loop, which matters: for a long batch it is much of the call.
 */
static inline __attribute__((always_inline)) bool scan(struct ct_batch *batch)
{
	void *const *dsts = batch->dsts;
	const void *const *srcs = batch->srcs;
	const size_t *sizes = batch->sizes, count = batch->count;
	intptr_t dst_low = INTPTR_MAX, dst_high = 0, src_low = INTPTR_MAX, src_high = 0,
		 largest = 0;
	size_t total_bytes = 0;
	uintptr_t signs = 0;

	for (size_t i = 0; i < count; i++) {
		uintptr_t dst = (uintptr_t)dsts[i], src = (uintptr_t)srcs[i], bytes = sizes[i];

		total_bytes += bytes;
		largest = CT_MAX(largest, (intptr_t)bytes);
		dst_low = CT_MIN(dst_low, (intptr_t)dst);
		src_low = CT_MIN(src_low, (intptr_t)src);
		dst_high = CT_MAX(dst_high, (intptr_t)(dst + bytes));
		src_high = CT_MAX(src_high, (intptr_t)(src + bytes));
		signs |= (bytes - 1) | (dst + bytes) | (src + bytes);
	}
	batch->total_bytes = total_bytes;
	batch->largest_bytes = (size_t)largest;
	batch->dst_span = (struct ct_span){ (uintptr_t)dst_low, (uintptr_t)dst_high };
	batch->src_span = (struct ct_span){ (uintptr_t)src_low, (uintptr_t)src_high };
	return dst_low > 0 && src_low > 0 && signs <= INTPTR_MAX;
}

#ifdef __x86_64__
/* It has the 64-bit minimum and maximum that AVX2 lacks. The tuning keeps to 256 bits. */
__attribute__((target("avx512vl,tune=skylake-avx512"))) static bool
scan_with_avx512(struct ct_batch *batch)
{
	return scan(batch);
}

__attribute__((target("avx2"))) static bool scan_with_avx2(struct ct_batch *batch)
{
	return scan(batch);
}
#endif

bool ct_batch_scan(struct ct_batch *batch)
{
#ifdef __x86_64__
	if (batch->count >= LONG_BATCH && __builtin_cpu_supports("avx512vl"))
		return scan_with_avx512(batch);
	if (batch->count >= LONG_BATCH && __builtin_cpu_supports("avx2"))
		return scan_with_avx2(batch);
#endif
	return scan(batch);
}

CUresult ct_batch_select(const struct ct_batch *batch, const unsigned char *routes, unsigned wanted,
			 struct ct_batch *part)
{
	void **dsts = reallocarray(NULL, batch->count, 2 * sizeof(void *) + sizeof(size_t));
	const void **srcs;
	size_t *sizes, count = 0;

	*part = (struct ct_batch){ 0 };
	if (!dsts)
		return CUDA_ERROR_OUT_OF_MEMORY;
	srcs = (const void **)(dsts + batch->count);
	sizes = (size_t *)(srcs + batch->count);
	for (size_t i = 0; i < batch->count; i++) {
		dsts[count] = batch->dsts[i];
		srcs[count] = batch->srcs[i];
		sizes[count] = batch->sizes[i];
		count += batch->sizes[i] && (!routes || wanted & 1U << routes[i]);
	}
	*part = (struct ct_batch){ .dsts = dsts, .srcs = srcs, .sizes = sizes, .count = count };
	return ct_batch_scan(part) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

void ct_batch_free(const struct ct_batch *part)
{
	free((void *)part->dsts);
}
