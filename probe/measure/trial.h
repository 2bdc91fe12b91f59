/* SPDX-License-Identifier: Apache-2.0 */
/* A batch to be tried, and its place in the rig's buffers. */
#pragma once

#include "copy/batch/batch.h"
#include "probe/measure/rig.h"

struct ct_trial {
	int route;
	size_t count;
	const size_t *sizes;

	/* An enum copytune_form. A strided trial has `count` rows of the first size. */
	int form;
};

/* What an entry takes up in a buffer. Entries are never adjacent, or a driver could merge them. */
static inline size_t ct_footprint_bytes(size_t bytes)
{
	return (bytes + 255) / 256 * 256 + 256;
}

/* Of a strided trial, on a side with gaps. */
static inline size_t ct_pitch_bytes(size_t width)
{
	return CT_MAX(2 * width, CT_CACHE_LINE_BYTES);
}

size_t ct_trial_footprint_bytes(const struct ct_trial *trial);

/* The largest footprint that fits on a route. */
size_t ct_route_room_bytes(struct ct_rig *rig, int route);

/*
 * Lays the batch out in the next part of the buffers, in the rig's `slot`th set of addresses.
 * It has only one set for strided trials.
 */
struct ct_batch ct_trial_place(struct ct_rig *rig, const struct ct_trial *trial, size_t slot);

/* Enqueues a placed batch as libcopytune-cuda does once it has chosen. */
void ct_trial_submit(struct ct_rig *rig, const struct ct_trial *trial, int strategy,
		     struct ct_batch *batch);
