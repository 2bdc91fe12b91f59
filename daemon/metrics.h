/* SPDX-License-Identifier: Apache-2.0 */
/* The file for node_exporter's textfile collector. */
#pragma once

#include "daemon/child.h"
#include "daemon/log.h"
#include "daemon/settings.h"

struct ct_metrics {
	struct ct_child child;
	struct ct_topic topic;
	struct ct_path path; /* of the file being kept, or "" */
};

/* Returns a negative errno value on failure. */
int ct_metrics_init(struct ct_metrics *metrics, sd_event *loop);
void ct_metrics_free(struct ct_metrics *metrics);

/* Starts to bring the configured file up to date, and removes one that is no longer configured. */
void ct_metrics_refresh(struct ct_metrics *metrics, const char *program,
			const struct ct_settings *settings);
