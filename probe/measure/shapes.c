/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/shapes.h"

#include <math.h>

#include "probe/measure/timing.h"

/* On narrow rows a copy engine slows unless the width is a power of two, so some are not. */
static const size_t widths[] = { 4, 16, 100, 200, 256, CT_KIB, 4 * CT_KIB, 64 * CT_KIB };

/* Each width is timed on about so many bytes, though on no more rows than this. */
#define DEVICE_BYTES (32 * CT_MIB)
#define LINK_BYTES (8 * CT_MIB)
#define MOST_ROWS 65536

/* Pageable ones are timed near where staging starts to win; it only gains from there. */
#define PAGEABLE_BYTES (128 * CT_KIB)
#define MOST_PAGEABLE_ROWS 4096

/* No row costs nothing, though noise can make it seem so. */
#define LEAST_ROW_US 1e-6

#define FIRST_UNALIGNED_BYTES (128 * CT_KIB)
#define LAST_UNALIGNED_BYTES (8 * CT_MIB)
#define CLEAR_GAIN 1.1

static void time_trial(struct ct_rig *rig, const struct ct_trial *trial, unsigned strategies,
		       int rounds, double latency_us[CT_STRATEGY_END])
{
	const struct ct_visit visit = { { [CT_LATENCY] = strategies }, rounds, 1000 };
	double time_us[CT_STRATEGY_END][CT_METRIC_END];

	ct_visit_run(rig, trial, &visit, time_us);
	ct_for_each_strategy(strategy)
		latency_us[strategy] = time_us[strategy][CT_LATENCY];
}

static size_t height_for(struct ct_rig *rig, int route, size_t width)
{
	size_t room_rows = ct_route_room_bytes(rig, route) / 2 / ct_pitch_bytes(width);
	size_t rows = (route == COPYTUNE_ROUTE_D2D ? DEVICE_BYTES : LINK_BYTES) / width;

	if (ct_route_is_pageable(route))
		return CT_MIN(PAGEABLE_BYTES / width, MOST_PAGEABLE_ROWS);
	return CT_MIN(CT_MIN(rows, MOST_ROWS), room_rows);
}

void ct_measure_strided(struct ct_session *session, int form, int route,
			struct ct_times times[CT_STRATEGY_END])
{
	struct ct_rig *rig = session->rig;
	double start_us[CT_STRATEGY_END], time_us[CT_STRATEGY_END];
	unsigned strategies =
		ct_strategies_on(route, true) & ct_strategies_for_form(form) & ~session->dropped;

	time_trial(rig, &(struct ct_trial){ route, 2, &widths[1], form }, strategies, 31, start_us);
	for (size_t i = 0; i < CT_LENGTH(widths) && !rig->failure; i++) {
		const struct ct_trial trial = { route, height_for(rig, route, widths[i]),
						&widths[i], form };

		time_trial(rig, &trial, strategies, 7, time_us);
		ct_for_each_in(strategy, strategies) {
			double each_us =
				(time_us[strategy] - start_us[strategy]) / (double)trial.count;

			times[strategy].start_us = (float)start_us[strategy];
			times[strategy].loss =
				(float)(ct_strategy_table[strategy].needs_sms_on >> route & 1);
			times[strategy].knots[times[strategy].knot_count++] =
				(struct ct_knot){ (float)widths[i],
						  (float)fmax(each_us, LEAST_ROW_US) };
		}
	}
}

size_t ct_measure_unaligned(struct ct_session *session)
{
	const unsigned strategies = CT_BATCH_CALLS | 1U << COPYTUNE_STRATEGY_KERNEL;
	struct ct_rig *rig = session->rig;
	size_t last_bytes =
		CT_MIN(LAST_UNALIGNED_BYTES, ct_route_room_bytes(rig, COPYTUNE_ROUTE_D2D) / 2);

	for (size_t bytes = FIRST_UNALIGNED_BYTES;
	     bytes <= last_bytes && !(session->dropped & strategies); bytes *= 2) {
		double time_us[CT_STRATEGY_END];

		time_trial(rig,
			   &(struct ct_trial){ COPYTUNE_ROUTE_D2D, 1, (size_t[]){ bytes + 1 },
					       COPYTUNE_FORM_BATCH },
			   strategies, 15, time_us);
		if (CLEAR_GAIN * time_us[COPYTUNE_STRATEGY_KERNEL] <
		    fmin(time_us[COPYTUNE_STRATEGY_BATCH], time_us[COPYTUNE_STRATEGY_OVERLAP]))
			return bytes / 2;
	}
	return 0;
}
