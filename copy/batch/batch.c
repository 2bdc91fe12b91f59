/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/batch/batch.h"

#include <stdlib.h>

#include "base/macros.h"
#include "copy/batch/rows.h"

/* From this count on, vector instructions are faster in spite of their setup. */
#define LONG_BATCH 32

/* Only this many entries are tested for runs. Testing all would add half to the scan. */
#define RUN_SAMPLES 16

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
/* AVX-512 has the 64-bit minimum and maximum that AVX2 lacks. The tuning keeps to 256 bits. */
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
	if (batch->rows)
		return ct_rows_scan(batch);
#ifdef __x86_64__
	if (batch->count >= LONG_BATCH && __builtin_cpu_supports("avx512vl"))
		return scan_with_avx512(batch);
	if (batch->count >= LONG_BATCH && __builtin_cpu_supports("avx2"))
		return scan_with_avx2(batch);
#endif
	return scan(batch);
}

bool ct_list_init(struct ct_list *list, size_t room)
{
	ct_list_free(list);
	list->batch = (struct ct_batch){ 0 };
	list->dsts = reallocarray(NULL, room, 2 * sizeof(void *) + sizeof(size_t));
	if (!list->dsts)
		return false;
	list->batch.dsts = list->dsts;
	list->batch.srcs = list->srcs = (const void **)(list->dsts + room);
	list->batch.sizes = list->sizes = (size_t *)(list->srcs + room);
	return true;
}

void ct_list_free(const struct ct_list *list)
{
	free((void *)list->dsts);
}

CUresult ct_list_end(struct ct_list *list)
{
	return ct_batch_scan(&list->batch) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult ct_batch_select(const struct ct_batch *batch, const unsigned char *routes, unsigned wanted,
			 struct ct_list *part)
{
	if (!ct_list_init(part, batch->count))
		return CUDA_ERROR_OUT_OF_MEMORY;
	for (size_t i = 0; i < batch->count; i++)
		if (batch->sizes[i] && (!routes || wanted & 1U << routes[i]))
			ct_list_add(part, batch->dsts[i], batch->srcs[i], batch->sizes[i]);
	return ct_list_end(part);
}

static bool continues_previous(const struct ct_batch *batch, size_t index)
{
	size_t bytes = batch->sizes[index - 1];

	return (uintptr_t)batch->dsts[index] - (uintptr_t)batch->dsts[index - 1] == bytes &&
	       (uintptr_t)batch->srcs[index] - (uintptr_t)batch->srcs[index - 1] == bytes;
}

/* A prime stride visits every entry of a short batch, and matches no period of a long one. */
bool ct_batch_has_runs(const struct ct_batch *batch)
{
	size_t pairs = batch->count - 1, step, at = 0;

	if (batch->rows || pairs == 0)
		return false;
	step = 2654435761U % pairs;
	for (size_t sample = 0; sample < CT_MIN(pairs, RUN_SAMPLES); sample++) {
		if (continues_previous(batch, at + 1))
			return true;
		at += at + step < pairs ? step : step - pairs;
	}
	return false;
}

CUresult ct_batch_merge(const struct ct_batch *batch, struct ct_list *merged)
{
	size_t first = 0;

	if (!ct_list_init(merged, batch->count))
		return CUDA_ERROR_OUT_OF_MEMORY;
	for (size_t i = 1; i <= batch->count; i++) {
		if (i < batch->count && continues_previous(batch, i))
			continue;
		ct_list_add(merged, batch->dsts[first], batch->srcs[first],
			    (uintptr_t)batch->dsts[i - 1] + batch->sizes[i - 1] -
				    (uintptr_t)batch->dsts[first]);
		first = i;
	}
	return ct_list_end(merged);
}
