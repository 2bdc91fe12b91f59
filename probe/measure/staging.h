/* SPDX-License-Identifier: Apache-2.0 */
/* Finding the staged strategy's threads and chunk. */
#pragma once

#include "probe/measure/rig.h"

/* Starts the threads and pins the buffers that large copies need. */
void ct_warm_up_staging(struct ct_rig *rig, int route);

/* Fills in the rig's staging for a pageable route. */
void ct_measure_staging(struct ct_rig *rig, int route);
