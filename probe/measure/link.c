/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/link.h"

#include <math.h>

#include "copy/strategies/kernel/table.h"
#include "probe/measure/timing.h"

#define COUNT 32
#define COPY_BYTES (96 * CT_KIB)
#define NEAR_ENOUGH 1.05

static unsigned fewest_blocks(struct ct_rig *rig, int route)
{
	static const unsigned blocks[] = { 2, 3, 4, 6, 8, 12, 16, 24, 32 };
	const struct ct_visit visit = { { [CT_LATENCY] = 1U << COPYTUNE_STRATEGY_KERNEL },
					5,
					1000 };
	double time_us[CT_LENGTH(blocks)], least_us = INFINITY;
	size_t sizes[COUNT], i;

	for (i = 0; i < COUNT; i++)
		sizes[i] = COPY_BYTES;
	for (i = 0; i < CT_LENGTH(blocks); i++) {
		double all_us[CT_STRATEGY_END][CT_METRIC_END];

		rig->target.link_blocks = blocks[i];
		ct_visit_run(rig, &(struct ct_trial){ route, COUNT, sizes, COPYTUNE_FORM_BATCH },
			     &visit, all_us);
		time_us[i] = all_us[COPYTUNE_STRATEGY_KERNEL][CT_LATENCY];
		least_us = fmin(least_us, time_us[i]);
	}
	rig->target.link_blocks = 0;
	for (i = 0; time_us[i] > NEAR_ENOUGH * least_us;)
		i++;
	return blocks[i];
}

unsigned ct_measure_link_blocks(struct ct_rig *rig)
{
	unsigned blocks = 0;

	ct_for_each_route(route) {
		unsigned needed = rig->config->routes & CT_ON_PINNED & 1U << route
					  ? fewest_blocks(rig, route)
					  : 0;

		blocks = CT_MAX(blocks, needed);
	}
	/* Here each block had an SM. Beside compute they crowd onto the first to come free. */
	return blocks * CT_BLOCKS_PER_SM;
}
