/* SPDX-License-Identifier: Apache-2.0 */
/* What the probe finds out other than times. */
#pragma once

#include "probe/measure/trial.h"

/* The engine that runs the batch, or CT_ENGINE_UNKNOWN. When idle it must take less than this: */
#define CT_LONGEST_OBSERVED_US 200
int ct_observe_engine(struct ct_rig *rig, const struct ct_trial *trial, int strategy);

/* Whether every byte arrives, and no byte between the entries changes. */
bool ct_observe_right_bytes(struct ct_rig *rig, const struct ct_trial *trial, int strategy);

/* Whether another process is taking turns on the GPU. It shows even where NVML cannot see it. */
bool ct_observe_company(struct ct_rig *rig);
