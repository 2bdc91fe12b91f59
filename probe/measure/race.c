/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/race.h"

#include <assert.h>
#include <math.h>

#include "base/clock.h"
#include "probe/fit/grid.h"

/* A setting this far behind the best sits out the other rounds. */
#define HOPELESS_RATIO 1.4

void ct_race_add(struct ct_race *race, struct ct_step step)
{
	assert(race->count < CT_RACE_SETTINGS);
	race->settings[race->count++] = (struct ct_setting){ .step = step };
}

const struct ct_setting *ct_race_run(struct ct_race *race, double near_ratio)
{
	struct ct_setting *first = race->settings, *end = first + race->count;
	double least_us = INFINITY;

	for (size_t round = 0; round < CT_RACE_ROUNDS; round++) {
		if (round >= 2 && race->deadline_us && ct_now_us() > race->deadline_us)
			break;
		for (struct ct_setting *each = first; each < end; each++) {
			if (round < 2 ||
			    fmin(each->time_us[0], each->time_us[1]) <= HOPELESS_RATIO * least_us)
				each->time_us[each->runs++] =
					race->time_once(race->context, each->step);
			least_us = fmin(least_us, each->time_us[each->runs - 1]);
		}
	}
	least_us = INFINITY;
	for (struct ct_setting *each = first; each < end; each++) {
		each->typical_us = ct_median(each->time_us, each->runs);
		least_us = fmin(least_us, each->typical_us);
	}
	while (first->typical_us > near_ratio * least_us)
		first++;
	return first;
}
