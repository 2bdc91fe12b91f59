/* SPDX-License-Identifier: Apache-2.0 */
/* Allocations, all of them ordinary memory, and who may touch them. */
#include "tests/standin/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define MOST_STAGING_BLOCK_BYTES (32 * CT_MIB)

static struct allocation allocations[4096];
static size_t allocation_count;

void *keep(size_t bytes)
{
	/* Not from malloc(), so that a leak checker sees only the client's leaks. */
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	return memory;
}

struct allocation *find_overlap(uintptr_t start, size_t bytes)
{
	for (struct allocation *it = allocations; it < allocations + allocation_count; it++)
		if (start - (uintptr_t)it->start < it->bytes ||
		    (uintptr_t)it->start - start < bytes)
			return it;
	return NULL;
}

static struct allocation *find(uintptr_t address)
{
	return find_overlap(address & ~ALIAS_BIT, 1);
}

enum memory_kind kind_of(const void *address)
{
	const struct allocation *allocation = find((uintptr_t)address);

	return allocation ? allocation->kind : PAGEABLE;
}

bool is_staging_slot(const void *address)
{
	const struct allocation *allocation = find((uintptr_t)address);

	if (allocation && allocation->kind == REGISTERED)
		return allocation->bytes <= MOST_STAGING_BLOCK_BYTES;
	return allocation && allocation->kind == PINNED && allocation->bytes <= BLOCK_BYTES;
}

bool is_whole(const void *address, size_t bytes)
{
	const struct allocation *allocation = find((uintptr_t)address);

	return !allocation ||
	       bytes <= (size_t)(allocation->start + allocation->bytes - (const char *)address);
}

bool is_aliased(const void *address)
{
	const struct allocation *allocation = find((uintptr_t)address);

	return allocation && allocation->device_start & ALIAS_BIT;
}

void *kernel_view(CUcontext context, uintptr_t address, size_t bytes, bool writes)
{
	const struct allocation *allocation = find(address);
	uintptr_t offset;

	if (!allocation || (writes && allocation->read_only) ||
	    (allocation->kind == DEVICE && allocation->context != owner_of(context)))
		return NULL;
	offset = address - allocation->device_start;
	if (offset >= allocation->bytes)
		return NULL;
	/* It sees no seam between neighbours. */
	if (bytes > allocation->bytes - offset &&
	    !kernel_view(context, allocation->device_start + allocation->bytes,
			 bytes - (allocation->bytes - offset), writes))
		return NULL;
	return allocation->start + offset;
}

void release(struct allocation *allocation)
{
	if (allocation->kind == DEVICE)
		allocation->context->gpu->free_bytes += allocation->bytes;
	if (allocation->kind != REGISTERED && !allocation->shared_block)
		munmap(allocation->start, allocation->bytes);
	*allocation = allocations[--allocation_count];
}

void free_memory_of(CUcontext context)
{
	for (size_t i = allocation_count; i-- > 0;)
		if (allocations[i].context == context)
			release(&allocations[i]);
}

CUresult cuMemFree(void *memory)
{
	ENTER_CONTEXT();
	REQUIRE(kind_of(memory) == DEVICE, CUDA_ERROR_INVALID_VALUE);
	log_call("free");
	wait_for_context(current_context());
	release(find((uintptr_t)memory));
	return CUDA_SUCCESS;
}

/* The driver's pinned memory is a shared mapping, which a child of fork() can write to. */
static char *new_blocks(enum memory_kind kind, size_t bytes)
{
	int flags = MAP_ANONYMOUS | MAP_NORESERVE, access = PROT_READ | PROT_WRITE;
	char *start = mmap(NULL, bytes + 2 * BLOCK_BYTES, access, flags | MAP_PRIVATE, -1, 0);

	if (start == MAP_FAILED)
		return NULL;
	start += -(uintptr_t)start % BLOCK_BYTES;
	if (kind == PINNED &&
	    mmap(start, bytes, access, flags | MAP_SHARED | MAP_FIXED, -1, 0) == MAP_FAILED)
		return NULL;
	madvise(start, bytes, MADV_HUGEPAGE);
	return start;
}

/* Puts an allocation straight after the last of its kind, and returns their block. */
static char *share_block(enum memory_kind kind, void **memory, size_t bytes)
{
	static struct {
		char *start;
		size_t used_bytes;
	} blocks[MANAGED + 1];

	if (!blocks[kind].start || blocks[kind].used_bytes + bytes > BLOCK_BYTES) {
		blocks[kind].start = new_blocks(kind, BLOCK_BYTES);
		blocks[kind].used_bytes = 0;
	}
	*memory = blocks[kind].start + blocks[kind].used_bytes;
	blocks[kind].used_bytes += (bytes + 511) / 512 * 512;
	return blocks[kind].start;
}

CUresult add_allocation(enum memory_kind kind, void **memory, size_t bytes)
{
	char *shared_block = NULL;

	REQUIRE(bytes, CUDA_ERROR_INVALID_VALUE);
	REQUIRE(allocation_count < CT_LENGTH(allocations), CUDA_ERROR_OUT_OF_MEMORY);
	if (kind != REGISTERED && bytes <= BLOCK_BYTES / 2 &&
	    setting_number("shared_blocks", WHOLE_HOST, 0))
		shared_block = share_block(kind, memory, bytes);
	else if (kind != REGISTERED)
		*memory = new_blocks(kind, bytes);
	REQUIRE(*memory, CUDA_ERROR_OUT_OF_MEMORY);
	allocations[allocation_count++] = (struct allocation){
		.kind = kind,
		.start = *memory,
		.device_start = (uintptr_t)*memory,
		.bytes = bytes,
		.shared_block = shared_block,
		.context = owner_of(current_context()),
	};
	return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
	ENTER_CONTEXT();
	*free_bytes = current_context()->gpu->free_bytes;
	*total_bytes = 80 * CT_GIB;
	return CUDA_SUCCESS;
}

CUresult cuMemAlloc(void **memory, size_t bytes)
{
	ENTER_CONTEXT();
	REQUIRE(bytes <= current_context()->gpu->free_bytes, CUDA_ERROR_OUT_OF_MEMORY);
	current_context()->gpu->free_bytes -= bytes;
	log_call("allocate kind=device bytes=%zu", bytes);
	return add_allocation(DEVICE, memory, bytes);
}

CUresult cuMemAllocManaged(void **memory, size_t bytes, unsigned flags)
{
	(void)flags;
	ENTER_CONTEXT();
	return add_allocation(MANAGED, memory, bytes);
}

static int access_flags(const struct allocation *allocation)
{
	if (!allocation->device_start ||
	    (allocation->kind == DEVICE && allocation->context != owner_of(current_context())))
		return 0;
	return allocation->read_only ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ
				     : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
}

static size_t mapping_bytes(const struct allocation *it)
{
	size_t unit_bytes = it->kind == PINNED ? BLOCK_BYTES : it->kind == REGISTERED ? 4096 : 1;

	return it->shared_block ? BLOCK_BYTES : it->bytes + -it->bytes % unit_bytes;
}

static bool describe(const struct allocation *it, uintptr_t address, int attribute, void *value)
{
	bool on_host = it->kind == PINNED || it->kind == REGISTERED;
	uintptr_t offset = (address & ~ALIAS_BIT) - (uintptr_t)it->start;

	switch (attribute) {
	case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
		*(int *)value = on_host ? CU_MEMORYTYPE_HOST : it->kind ? CU_MEMORYTYPE_DEVICE : 0;
		return true;
	case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
		*(CUdeviceptr *)value = access_flags(it) ? it->device_start + offset : 0;
		return true;
	case CU_POINTER_ATTRIBUTE_IS_MANAGED:
		*(int *)value = it->kind == MANAGED;
		return true;
	case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
		*(int *)value = it->kind == DEVICE && !setting_number("mapped", WHOLE_HOST, 0);
		return true;
	case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
		*(void **)value = NULL;
		return true;
	case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
		*(int *)value = it->context ? it->context->gpu->ordinal : -2;
		return true;
	case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
		*(int *)value = access_flags(it);
		return true;
	case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
		*(CUdeviceptr *)value = address - offset;
		return true;
	case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
		*(CUdeviceptr *)value =
			it->shared_block ? (uintptr_t)it->shared_block : address - offset;
		return true;
	case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
		*(size_t *)value = it->bytes;
		return true;
	case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
		*(size_t *)value = mapping_bytes(it);
		return true;
	default:
		return false;
	}
}

CUresult cuPointerGetAttributes(unsigned count, const int *attributes, void **values,
				CUdeviceptr address)
{
	static const struct allocation pageable;
	const struct allocation *allocation;

	ENTER();
	log_call("pointer");
	spend_ns(100);
	allocation = find(address);
	for (unsigned i = 0; i < count; i++)
		REQUIRE(describe(allocation ? allocation : &pageable, address, attributes[i],
				 values[i]),
			CUDA_ERROR_INVALID_VALUE);
	return CUDA_SUCCESS;
}

/* Unlike the call above, it refuses memory that the driver does not know. */
CUresult cuPointerGetAttribute(void *value, int attribute, CUdeviceptr address)
{
	const struct allocation *allocation;

	ENTER();
	log_call("pointer");
	spend_ns(100);
	allocation = find(address);
	REQUIRE(allocation && describe(allocation, address, attribute, value),
		CUDA_ERROR_INVALID_VALUE);
	return CUDA_SUCCESS;
}
