/* A batch of copies, and what one pass over it shows. No driver calls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "copy/driver/cuda_abi.h"

/* The addresses from `low` up to, but not including, `high`. */
struct ct_span {
	uintptr_t low, high;
};

struct ct_batch {
	void *const *dsts;
	const void *const *srcs;
	const size_t *sizes;
	size_t count;

	/* From ct_batch_scan(), over the entries that are not empty. */
	size_t copies, total_bytes, largest_bytes;
	struct ct_span dst_span, src_span;
};

/* Returns false if an entry has a NULL pointer and a size, or an address or size that no memory
 * has. */
bool ct_batch_scan(struct ct_batch *batch);
