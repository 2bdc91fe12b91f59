/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Releasing buffer exports before a wait for the stream returns, so that the caller can then resize
 * a bytearray or close an mmap. Polling an event would be too late, so a host function follows the
 * copies. It must not take the GIL, whose holder may be waiting for the stream.
 */
#pragma once

#include "python/native/python.h"

#include "copy/driver/cuda_abi.h"

struct ct_exports {
	struct ct_exports *next;
	PyObject *list; /* borrowed */
	bool is_for_main_thread;
};

/*
 * Has `list` emptied when the stream gets here. Both it and `exports` must last until the stream
 * has passed and ct_exports_release() has been called. It needs the context, and no GIL.
 */
void ct_exports_follow(struct ct_exports *exports, PyObject *list, CUstream stream);

/* These need the GIL. */

/* Empties the lists that their streams have reached. */
void ct_exports_release(void);

/* Before Python ends. From then on host functions leave Python alone. */
void ct_exports_stop(void);

/* In a forked child. */
void ct_exports_forget(void);
