/* Finding the staged strategy's threads and chunk. */
#pragma once

#include "probe/measure/rig.h"

/* Fills in the rig's staging for a pageable route. */
void ct_measure_staging(struct ct_rig *rig, int route);
