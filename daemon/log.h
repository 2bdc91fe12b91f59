/* SPDX-License-Identifier: Apache-2.0 */
/* Lines on standard error, with priorities where that is the journal. */
#pragma once

#include <syslog.h>

#include "base/macros.h"

/* Keeps a recurring task from repeating itself. Zeroed, it remembers nothing. */
struct ct_topic {
	char *last_round, *this_round; /* lines, each between line ends */
};

/* Says a line unless the task's last round, or this one, had it too. `topic` may be NULL. */
CT_PRINTF(3, 4) void ct_say_once(struct ct_topic *topic, int priority, const char *format, ...);
#define ct_say(priority, ...) ct_say_once(NULL, priority, __VA_ARGS__)

void ct_topic_end_round(struct ct_topic *topic);
void ct_topic_forget(struct ct_topic *topic);
