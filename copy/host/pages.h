/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Making pages on the thread pool before the driver pins them. The driver makes small pages one at
 * a time, which is nine tenths of what pinning costs. It still makes any page that is left missing
 * here. Every page is put on the NUMA node where the calling thread would have put it.
 */
#pragma once

#include "base/macros.h"
#include "copy/host/parallel.h"

#define CT_HUGE_PAGE_BYTES (2 * CT_MIB)

/*
 * Maps zeroed memory for munmap(), with its pages made. Like the driver's, it is aligned to a huge
 * page and shared with forked children. NULL if it fails, or if the driver would be as fast.
 */
void *ct_pages_map(size_t bytes, struct ct_threads threads);

/* Makes the pages of a range of the program's own memory, if they are missing. Whether it did. */
bool ct_pages_prefault(void *start, size_t bytes, struct ct_threads threads);

/* Whether it would, with enough idle CPUs. This makes one page at most. */
bool ct_pages_would_prefault(void *start, size_t bytes);
