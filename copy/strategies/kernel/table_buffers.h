/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Buffers that carry long tables to the GPU. Launch parameters cost about 0.4 us a KiB, so a long
 * table is better written to pinned memory and fetched from there. Nothing here ever waits: when
 * all the buffers are in flight, the caller uses the parameters after all.
 */
#pragma once

#include <stdatomic.h>

#include "copy/driver/cuda_abi.h"

#define CT_TABLE_BUFFERS 4
#define CT_TABLE_BUFFER_BYTES ((size_t)512 << 10)

struct ct_table_buffer {
	atomic_bool taken; /* by a thread that is submitting */
	CUevent done;      /* the last launch that read it has ended */
	void *on_host, *on_device;
};

/* Makes them in the current context, which frees them when it ends. */
CUresult ct_table_buffers_create(struct ct_table_buffer buffers[CT_TABLE_BUFFERS]);

/* A buffer that nothing is using, or NULL. */
struct ct_table_buffer *ct_table_buffer_take(struct ct_table_buffer *buffers);

/* Lets it be taken again once the stream has done what is enqueued now. */
void ct_table_buffer_release(struct ct_table_buffer *buffer, CUstream stream);
