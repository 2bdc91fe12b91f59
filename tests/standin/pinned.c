/* SPDX-License-Identifier: Apache-2.0 */
/* Pinned host memory: the driver's own allocations, and ranges that the program registers. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/standin/memory.h"

#define HOST_BYTES (1024 * CT_GIB)

#define ALLOCATE_NS_A_MIB 350e3
#define FREE_NS_A_MIB 100e3
#define REGISTER_NS 100e3
#define REGISTER_NS_A_MIB 20e3

static double in_mib(size_t bytes)
{
	return (double)bytes / CT_MIB;
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags)
{
	CUresult result;

	ENTER_CONTEXT();
	REQUIRE(memory && flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED, CUDA_ERROR_INVALID_VALUE);
	REQUIRE(!breaks_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	REQUIRE(bytes < HOST_BYTES && !is_starved("pinned"), CUDA_ERROR_OUT_OF_MEMORY);
	*memory = NULL;
	if (bytes == 0)
		return CUDA_SUCCESS;
	log_call("allocate kind=pinned bytes=%zu", bytes);
	result = add_allocation(PINNED, memory, bytes);
	if (result)
		return result;
	find_overlap((uintptr_t)*memory, 1)->flags = flags;
	spend_ns(ALLOCATE_NS_A_MIB * in_mib(bytes));
	return CUDA_SUCCESS;
}

CUresult cuMemAllocHost_v2(void **memory, size_t bytes)
{
	return cuMemHostAlloc(memory, bytes, 0);
}

/* How much of the range has pages before the driver makes the rest; -1 if a part is unmapped. */
static long resident_bytes(char *start, size_t bytes)
{
	const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	unsigned char pages[4096];
	long total = 0;

	for (char *at = start - (uintptr_t)start % page_bytes; at < start + bytes;) {
		size_t count =
			CT_MIN((size_t)(start + bytes - at - 1) / page_bytes + 1, sizeof(pages));

		if (mincore(at, count * page_bytes, pages) != 0)
			return -1;
		for (size_t i = 0; i < count; i++)
			total += pages[i] & 1 ? (long)page_bytes : 0;
		at += count * page_bytes;
	}
	return total;
}

CUresult cuMemHostRegister_v2(void *memory, size_t bytes, unsigned flags)
{
	CUresult result = (CUresult)setting_number("register_error", WHOLE_HOST, 0);
	struct allocation *allocation;
	long resident;

	ENTER_CONTEXT();
	REQUIRE(memory && bytes && flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY,
		CUDA_ERROR_INVALID_VALUE);
	REQUIRE(!breaks_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	REQUIRE(setting_number("can_register", WHOLE_HOST, 1), CUDA_ERROR_NOT_SUPPORTED);
	REQUIRE(!is_starved("pinned"), CUDA_ERROR_OUT_OF_MEMORY);
	REQUIRE(!result, result);
	allocation = find_overlap((uintptr_t)memory, bytes);
	REQUIRE(!allocation, allocation->kind == REGISTERED
				     ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
				     : CUDA_ERROR_INVALID_VALUE);
	resident = resident_bytes(memory, bytes);
	REQUIRE(resident >= 0, CUDA_ERROR_INVALID_VALUE);
	log_call("register bytes=%zu flags=%u resident=%ld", bytes, flags, resident);
	result = add_allocation(REGISTERED, &memory, bytes);
	if (result)
		return result;
	allocation = find_overlap((uintptr_t)memory, 1);
	allocation->flags = flags;
	allocation->read_only = flags & CU_MEMHOSTREGISTER_READ_ONLY;
	if (setting_is("registered", WHOLE_HOST, "aliased"))
		allocation->device_start |= ALIAS_BIT;
	if (setting_is("registered", WHOLE_HOST, "unmapped"))
		allocation->device_start = 0;
	spend_ns(REGISTER_NS + REGISTER_NS_A_MIB * in_mib(bytes));
	return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *memory, size_t bytes, unsigned flags)
{
	return cuMemHostRegister_v2(memory, bytes, flags);
}

/* Needs no current context. */
static CUresult unpin(enum memory_kind kind, void *memory, CUresult if_unknown)
{
	struct allocation *allocation;

	ENTER();
	REQUIRE(!breaks_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	allocation = find_overlap((uintptr_t)memory, 1);
	REQUIRE(allocation, if_unknown);
	REQUIRE(allocation->kind == kind && allocation->start == memory, CUDA_ERROR_INVALID_VALUE);
	log_call("%s bytes=%zu", kind == PINNED ? "free_host" : "unregister", allocation->bytes);
	wait_for_context(allocation->context);
	spend_ns((kind == PINNED ? FREE_NS_A_MIB : REGISTER_NS_A_MIB) * in_mib(allocation->bytes));
	release(allocation);
	return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *memory)
{
	return unpin(PINNED, memory, memory ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS);
}

CUresult cuMemHostUnregister(void *memory)
{
	return unpin(REGISTERED, memory, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

CUresult cuMemHostGetFlags(unsigned *flags, void *memory)
{
	ENTER_CONTEXT();
	REQUIRE(kind_of(memory) == PINNED || kind_of(memory) == REGISTERED,
		CUDA_ERROR_INVALID_VALUE);
	*flags = find_overlap((uintptr_t)memory, 1)->flags | CU_MEMHOSTALLOC_DEVICEMAP;
	return CUDA_SUCCESS;
}
