/* SPDX-License-Identifier: Apache-2.0 */
/* Timing the rates of policy/store/rates.h. It takes about a tenth of a second. */
#pragma once

#include "probe/measure/session.h"

/* A rate that cannot be timed is left out of `text`. */
void ct_measure_rates(struct ct_session *session, char text[CT_RATES_TEXT_BYTES]);
