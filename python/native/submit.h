/* SPDX-License-Identifier: Apache-2.0 */
/* Handing a schedule to libcopytune-cuda. None of this needs the GIL. */
#pragma once

#include "python/native/keep.h"
#include "python/native/reader.h"
#include "python/native/schedule.h"

/* The library's functions, which _library.py finds. */
extern struct ct_library {
	__typeof__(copytune_memcpy_batch_async_ex) *copy_batch;
	__typeof__(copytune_copy_blocks_async) *copy_blocks;
	__typeof__(copytune_load_kernel) *load_kernel;
} ct_library;

struct ct_submission {
	struct ct_location location;
	struct copytune_options options;
	struct ct_schedule schedule;
	PyObject *exports; /* the reader's list, or NULL if that is empty */
	bool loads_kernel;
	bool keeps;  /* the arrays, by a ticket */
	bool checks; /* indices on the device, by waiting for the stream; unless that is captured */

	struct ct_ticket *ticket; /* or NULL */
	bool is_in_flight;        /* the ticket is recorded */
	bool has_skipped;
	struct ct_ticket *ended; /* of earlier calls */
};

CUresult ct_submit(struct ct_submission *it);
