/* SPDX-License-Identifier: Apache-2.0 */
/* The table of allocations, which memory.c shares with pinned.c. */
#pragma once

#include "tests/standin/standin.h"

#pragma GCC visibility push(hidden)

/* What sets a device address apart from its host address, where they differ. */
#define ALIAS_BIT ((uintptr_t)1 << 60)

/* As the driver does, it keeps other memory out of the aligned blocks that an allocation is in. */
#define BLOCK_BYTES (2 * CT_MIB)

struct allocation {
	enum memory_kind kind;
	char *start;
	uintptr_t device_start; /* 0 if it is not mapped for the GPU */
	size_t bytes;
	unsigned flags;
	bool read_only;
	char *shared_block; /* the mapping that it shares with others, or NULL */
	CUcontext context;
};

struct allocation *find_overlap(uintptr_t start, size_t bytes);
/* All but registered memory is allocated here. */
CUresult add_allocation(enum memory_kind kind, void **memory, size_t bytes);
void release(struct allocation *allocation);

#pragma GCC visibility pop
