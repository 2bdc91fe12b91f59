/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/timer.h"

#include "base/clock.h"
#include "base/quantity.h"

#define ACCURACY_US (10 * CT_MS)

static int on_time(sd_event_source *source, uint64_t time_us, void *context)
{
	const struct ct_timer *timer = context;

	(void)source, (void)time_us;
	timer->fire(timer->context);
	return 0;
}

int ct_timer_init(struct ct_timer *timer, sd_event *loop, void (*fire)(void *), void *context)
{
	*timer = (struct ct_timer){ .fire = fire, .context = context };
	return sd_event_add_time(loop, &timer->source, CLOCK_MONOTONIC, UINT64_MAX, ACCURACY_US,
				 on_time, timer);
}

void ct_timer_free(struct ct_timer *timer)
{
	timer->source = sd_event_source_unref(timer->source);
}

void ct_timer_set(struct ct_timer *timer, uint64_t delay_us)
{
	sd_event_source_set_time(timer->source, (uint64_t)ct_clock_us(CLOCK_MONOTONIC) + delay_us);
	sd_event_source_set_enabled(timer->source, SD_EVENT_ONESHOT);
}

void ct_timer_stop(struct ct_timer *timer)
{
	sd_event_source_set_enabled(timer->source, SD_EVENT_OFF);
}
