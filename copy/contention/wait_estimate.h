/* SPDX-License-Identifier: Apache-2.0 */
/* How long one stream's copies are believed to wait in each queue. No driver calls. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "policy/routes.h"

struct ct_wait {
	_Atomic float mean_us;   /* 0: no wait */
	unsigned char samples;   /* in that mean */
	unsigned char all_clear; /* samples in a row that showed no wait */
};

/* Any thread may read it, while one at a time adds samples. Zeroed, it believes in no wait. */
struct ct_wait_estimate {
	struct ct_wait kernel, sm;
	struct ct_wait ce[CT_ROUTE_END]; /* the unknown route has the longest */
	struct ct_wait time_slice;       /* of another process, for which only the SMs wait */
	atomic_bool has_waits;
	atomic_bool has_seen_sms; /* a sample has told of them, either way */
};

/*
 * What a start event in the compute queue and an end event behind a copy showed. A copy engine can
 * finish before that start, if another process has the SMs.
 */
struct ct_wait_sample {
	enum copytune_queue queue;
	int route;
	float elapsed_us;      /* between the events */
	float host_us;         /* between their submissions */
	float expected_us;     /* for the copy on an idle GPU */
	bool follows_own_work; /* a wait may be only for the stream's own earlier work */
	bool seeks_time_slice; /* it only looks for a time slice, and not for a queue's wait */
};

enum ct_wait_change {
	CT_NO_NEWS,
	CT_DOUBT,  /* a wait may have gone: look again soon */
	CT_CHANGE, /* a wait has come or gone */
};

enum ct_wait_change ct_wait_estimate_add(struct ct_wait_estimate *estimate,
					 const struct ct_wait_sample *sample);

/* Fills in the question's waits, for its route. */
void ct_wait_estimate_tell(struct ct_wait_estimate *estimate, struct copytune_question *question);
