/* SPDX-License-Identifier: Apache-2.0 */
/* Notices, without polling, that a GPU or its driver may have appeared. */
#pragma once

#include <stdbool.h>

#include "daemon/timer.h"

struct ct_watch {
	struct ct_timer settle; /* events come in bursts, and a node precedes its permissions */
	sd_event_source *files, *modules;
	int libraries; /* the inotify watch on the loader's cache, or -1 */
};

/* What the kernel refuses is logged and done without. Returns a negative errno value on failure. */
int ct_watch_init(struct ct_watch *watch, sd_event *loop, void (*appeared)(void *), void *context);
void ct_watch_free(struct ct_watch *watch);

/* Whether newly installed libraries count too. Any package can set that off. */
void ct_watch_libraries(struct ct_watch *watch, bool wanted);
