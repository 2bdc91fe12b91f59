/* SPDX-License-Identifier: Apache-2.0 */
/* What an attempt came to, from the JSON of `copytune probe`. */
#pragma once

#include "daemon/child.h"
#include "daemon/log.h"

/* Logs what is new about the attempt, and sums it up in one line. False if it saw no GPU. */
bool ct_outcome_report(const struct ct_child_result *result, struct ct_topic *topic,
		       struct ct_error *summary);
