/* SPDX-License-Identifier: Apache-2.0 */
/* A loop over a range of bytes, run in pieces by the caller and the thread pool. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct ct_threads {
	unsigned count;    /* the most that may work, the caller included */
	bool ignores_load; /* for the probe: take busy CPUs too, and never pause huge pages */
};

struct ct_loop {
	/* Does one piece, on any thread. If it returns false, later pieces may be skipped. */
	bool (*body)(struct ct_loop *loop, size_t offset, size_t bytes);
	size_t bytes, piece_bytes;
	bool needs_helpers; /* stop where the caller would have to work alone */
};

/* How many threads a loop would get now. At least 1. */
unsigned ct_threads_available(struct ct_threads threads);

/*
 * Returns, once no piece is running, how many bytes from the start of the range are done. Helpers
 * come only after ct_pool_start(). While they work, the caller cannot be cancelled and its signals
 * wait, so it never leaves them behind. This is async-signal-safe if `body` is, but changes errno.
 */
size_t ct_loop_run(struct ct_loop *loop, struct ct_threads threads);
