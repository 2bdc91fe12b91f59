/* SPDX-License-Identifier: Apache-2.0 */
/* The driver's own 1D copies, and what they refuse. */
#include "tests/standin/standin.h"

static bool is_valid(const void *dst, const void *src, size_t bytes)
{
	return dst && src && bytes && is_whole(dst, bytes) && is_whole(src, bytes);
}

bool is_to_fail(void)
{
	static long calls;

	return ++calls == setting_number("failing_copy", WHOLE_HOST, 0);
}

static struct traffic copy_all(CUstream stream, const char *strategy, void *const *dsts,
			       const void *const *srcs, const size_t *sizes, size_t count)
{
	struct traffic traffic = { count, 0, kind_of(dsts[count - 1]), kind_of(srcs[count - 1]) };

	for (size_t i = 0; i < count; i++) {
		charge_unmapped(srcs[i], sizes[i]);
		move_bytes(stream, strategy, dsts[i], srcs[i], sizes[i]);
		traffic.bytes += sizes[i];
	}
	note_copy(stream, strategy, &traffic);
	return traffic;
}

void note_copy(CUstream stream, const char *strategy, const struct traffic *traffic)
{
	CUcontext context = stream->context;

	log_call("%s count=%zu bytes=%zu gpu=%d stream=%s", strategy, traffic->count,
		 traffic->bytes, context->gpu->index, stream->name);
	if (!context->has_copied)
		misbehave("copy", context->gpu->index);
	context->has_copied = true;
}

void wait_if_on_host(CUstream stream, const void *dst, const void *src)
{
	if (is_host_to_host(kind_of(dst), kind_of(src)))
		wait_for_stream(stream);
}

CUresult cuMemcpyAsync(void *dst, const void *src, size_t bytes, CUstream stream)
{
	struct traffic traffic;

	ENTER_STREAM(stream);
	REQUIRE(current_context(), CUDA_ERROR_INVALID_CONTEXT);
	if (bytes == 0)
		return CUDA_SUCCESS;
	REQUIRE(is_valid(dst, src, bytes), CUDA_ERROR_INVALID_VALUE);
	REQUIRE(!is_to_fail(), CUDA_ERROR_ILLEGAL_ADDRESS);
	wait_if_on_host(stream, dst, src);
	traffic = copy_all(stream, "loop", &dst, &src, &bytes, 1);
	charge_single(stream, &traffic);
	return CUDA_SUCCESS;
}

static bool is_valid_hint(CUmemLocation hint)
{
	return hint.type == CU_MEM_LOCATION_TYPE_DEVICE
		       ? gpu_at(hint.id) != NULL
		       : (unsigned)hint.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT;
}

static bool are_valid_attributes(const CUmemcpyAttributes *attributes, const size_t *firsts,
				 size_t attribute_count, size_t count)
{
	if (!attribute_count || firsts[0] != 0 || firsts[attribute_count - 1] >= count)
		return false;
	for (size_t i = 0; i < attribute_count; i++)
		if (attributes[i].srcAccessOrder < CU_MEMCPY_SRC_ACCESS_ORDER_STREAM ||
		    attributes[i].srcAccessOrder > CU_MEMCPY_SRC_ACCESS_ORDER_ANY ||
		    attributes[i].flags > CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE ||
		    !is_valid_hint(attributes[i].srcLocHint) ||
		    !is_valid_hint(attributes[i].dstLocHint) || (i && firsts[i] <= firsts[i - 1]))
			return false;
	return true;
}

CUresult cuMemcpyBatchAsync_v2(void *const *dsts, const void *const *srcs, const size_t *sizes,
			       size_t count, CUmemcpyAttributes *attributes, size_t *firsts,
			       size_t attribute_count, CUstream stream)
{
	ENTER_STREAM(stream);
	REQUIRE(current_context(), CUDA_ERROR_INVALID_CONTEXT);
	REQUIRE(stream != &stream->context->legacy, CUDA_ERROR_INVALID_VALUE);
	REQUIRE(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	REQUIRE(are_valid_attributes(attributes, firsts, attribute_count, count),
		CUDA_ERROR_INVALID_VALUE);
	for (size_t i = 0; i < count; i++)
		REQUIRE(is_valid(dsts[i], srcs[i], sizes[i]), CUDA_ERROR_INVALID_VALUE);
	REQUIRE(!is_to_fail(), CUDA_ERROR_ILLEGAL_ADDRESS);
	for (size_t i = 0; i < count; i++)
		REQUIRE(!is_aliased(dsts[i]) && !is_aliased(srcs[i]), CUDA_ERROR_ILLEGAL_ADDRESS);

	for (size_t i = 0; i < attribute_count; i++) {
		size_t first = firsts[i], end = i + 1 < attribute_count ? firsts[i + 1] : count;
		struct traffic traffic =
			copy_all(stream, attributes[i].flags ? "overlap" : "batch", dsts + first,
				 srcs + first, sizes + first, end - first);

		charge_batch(stream, &traffic, attributes[i].flags);
		if (attributes[i].srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL)
			wait_for_stream(stream);
	}
	return CUDA_SUCCESS;
}

/* Called with eight arguments, it takes the stream for `failed`, and then finds no stream. */
CUresult cuMemcpyBatchAsync(void *const *dsts, const void *const *srcs, const size_t *sizes,
			    size_t count, CUmemcpyAttributes *attributes, size_t *firsts,
			    size_t attribute_count, size_t *failed, CUstream stream)
{
	CUresult result = cuMemcpyBatchAsync_v2(dsts, srcs, sizes, count, attributes, firsts,
						attribute_count, stream);

	if (result == CUDA_ERROR_INVALID_VALUE && failed)
		*failed = SIZE_MAX;
	return result;
}
