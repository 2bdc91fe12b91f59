/* SPDX-License-Identifier: Apache-2.0 */
/* $COPYTUNE_SUMMARY: a process that prints its own summary, or writes its own trace, at exit. */
#pragma once

#include "copy/stats/counters.h"

/* Returns the counters for that, or NULL if the variable does not ask for it. Call it once. */
struct ct_counters *ct_own_summary_start(void);
