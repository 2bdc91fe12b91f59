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

	/* From ct_batch_scan(). */
	size_t total_bytes, largest_bytes;
	struct ct_span dst_span, src_span;
};

/* False if an entry is empty, or has a NULL pointer, or an address or size that no memory has. */
bool ct_batch_scan(struct ct_batch *batch);

/*
 * Gathers and scans the entries that are not empty; with `routes`, only those whose route is in
 * the set `wanted`. Free `part` whether or not this succeeds.
 */
CUresult ct_batch_select(const struct ct_batch *batch, const unsigned char *routes, unsigned wanted,
			 struct ct_batch *part);
void ct_batch_free(const struct ct_batch *part);
