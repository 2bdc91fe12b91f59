/* SPDX-License-Identifier: Apache-2.0 */
/* The copy kernel with nothing chosen or looked up: the benchmark's measure of its best. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st;

int bare_kernel(void *const *dsts, const void *const *srcs, const size_t *sizes, size_t count,
		int route, unsigned link_blocks, struct CUstream_st *stream);

#ifdef __cplusplus
}
#endif
