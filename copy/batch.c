#include "copy/batch.h"

#include "policy/util.h"

/* From this count, wide vectors repay their start. */
#define LONG_BATCH 64

/* Written so that the compiler can vectorise it: for a long batch this is much of the call. */
static inline __attribute__((always_inline)) bool survey(struct ct_batch *batch)
{
	void *const *dsts = batch->dsts;
	const void *const *srcs = batch->srcs;
	const size_t *sizes = batch->sizes, count = batch->count;
	uintptr_t dst_low = UINTPTR_MAX, dst_high = 0, src_low = UINTPTR_MAX, src_high = 0,
		  bits = 0;
	size_t copies = 0, total_bytes = 0, largest_bytes = 0;

	for (size_t i = 0; i < count; i++) {
		size_t bytes = sizes[i];
		uintptr_t counts = -(uintptr_t)(bytes != 0); /* all ones, or 0 for an empty entry */
		uintptr_t dst = (uintptr_t)dsts[i] & counts, src = (uintptr_t)srcs[i] & counts;

		copies -= counts;
		total_bytes += bytes;
		largest_bytes = CT_MAX(largest_bytes, bytes);
		dst_low = CT_MIN(dst_low, dst | ~counts);
		src_low = CT_MIN(src_low, src | ~counts);
		dst_high = CT_MAX(dst_high, dst + bytes);
		src_high = CT_MAX(src_high, src + bytes);
		bits |= dst | src;
	}
	batch->copies = copies;
	batch->total_bytes = total_bytes;
	batch->largest_bytes = largest_bytes;
	batch->dst_span = (struct ct_span){ dst_low, dst_high };
	batch->src_span = (struct ct_span){ src_low, src_high };
	/* With no top bit set, no entry wraps around and so escapes its span. */
	return dst_low != 0 && src_low != 0 && (bits | largest_bytes) <= PTRDIFF_MAX;
}

#ifdef __x86_64__
/* The first x86 vectors with a 64-bit minimum. The tuning avoids the widest, which cost clock. */
__attribute__((target("avx512vl,tune=skylake-avx512"))) static bool
survey_with_avx512(struct ct_batch *batch)
{
	return survey(batch);
}
#endif

bool ct_batch_survey(struct ct_batch *batch)
{
#ifdef __x86_64__
	if (batch->count >= LONG_BATCH && __builtin_cpu_supports("avx512vl"))
		return survey_with_avx512(batch);
#endif
	return survey(batch);
}
