/* SPDX-License-Identifier: Apache-2.0 */
/* How few blocks of the copy kernel fill the link to the host. */
#pragma once

#include "probe/measure/rig.h"

/* Enough to come within 5% of the best, both ways; 0 if neither pinned route is measured. */
unsigned ct_measure_link_blocks(struct ct_rig *rig);
