/* SPDX-License-Identifier: Apache-2.0 */
/* What the sweep's flat, aligned batches do not show. */
#pragma once

#include "probe/measure/session.h"
#include "probe/samples/samples.h"

/* Times each strategy on strided copies of one form. */
void ct_measure_strided(struct ct_session *session, int form, int route,
			struct ct_times times[CT_STRATEGY_END]);

/* See `unaligned_from_bytes` in struct ct_entry. */
size_t ct_measure_unaligned(struct ct_session *session);
