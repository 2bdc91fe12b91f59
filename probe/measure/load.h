/* SPDX-License-Identifier: Apache-2.0 */
/* Work that the probe puts beside a copy, or before it. */
#pragma once

#include "probe/measure/rig.h"

/*
 * Starts compute on the rig's other stream, and returns once it fills the GPU: `kernels` in a row,
 * each of so many `waves` of blocks. Like those of a matrix product, they own their SM throughout.
 * The rig's two events are recorded around it.
 */
void ct_load_start(struct ct_rig *rig, uint64_t block_us, uint64_t waves, unsigned kernels);

/* Both return once the GPU is idle. The first cuts the load short; the second gives its time. */
void ct_load_stop(struct ct_rig *rig);
double ct_load_finish_us(struct ct_rig *rig);

/* Holds the rig's stream until the mailbox's release, or for `limit_us`. */
void ct_gate_close(struct ct_rig *rig, uint64_t limit_us);
