/* SPDX-License-Identifier: Apache-2.0 */
/*
 * memcpy() and pread() on the thread pool. Each returns how many bytes from the start it has
 * copied, which is 0 if no helper can come. The C library then does the rest, and so reports any
 * error or raises any fault on the calling thread. Both are async-signal-safe, and keep errno.
 */
#pragma once

#include <sys/types.h>

#include "base/macros.h"
#include "copy/host/parallel.h"

/* A shorter copy is over before a helper wakes. */
#define CT_LEAST_PARALLEL_BYTES (512 * CT_KIB)

/* A signal's own stack may have room for memcpy() and little more, so neither copies there. */
bool ct_is_on_signal_stack(void);

/* It copies nothing if the two ranges overlap. */
size_t ct_parallel_memcpy(void *dst, const void *src, size_t bytes, struct ct_threads threads);

/*
 * It reads only from a regular file, and only what is in memory already. Reading a disk out of
 * order would defeat the kernel's readahead.
 */
size_t ct_parallel_pread(int descriptor, void *dst, size_t bytes, off_t offset,
			 struct ct_threads threads);
