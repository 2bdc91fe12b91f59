/* SPDX-License-Identifier: Apache-2.0 */
/* One-shot timers on the event loop. */
#pragma once

#include <stdint.h>
#include <systemd/sd-event.h>

struct ct_timer {
	void (*fire)(void *context);
	void *context;
	sd_event_source *source;
};

/* The timer starts stopped, and must not move. Returns a negative errno value on failure. */
int ct_timer_init(struct ct_timer *timer, sd_event *loop, void (*fire)(void *), void *context);
void ct_timer_free(struct ct_timer *timer);

/* Fires after `delay_us`, in place of any time set before. */
void ct_timer_set(struct ct_timer *timer, uint64_t delay_us);
void ct_timer_stop(struct ct_timer *timer);
