/* SPDX-License-Identifier: Apache-2.0 */
/* An estimate of how long one stream's copies wait in each queue. No driver calls. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "policy/routes.h"

struct ct_wait {
	_Atomic float mean_us;       /* 0: no wait */
	unsigned char samples;       /* in that mean */
	unsigned char clear_samples; /* samples in a row that showed no wait */
	double held_until_us;        /* samples before this time cannot end the wait */
};

/* Any thread may read it, while one thread at a time adds samples. All zeros mean no waits. */
struct ct_wait_estimate {
	struct ct_wait kernel, sm;
	struct ct_wait ce[CT_ROUTE_END]; /* for the unknown route, the longest of the others */
	struct ct_wait time_slice;       /* of another process; only the SMs wait for it */
	atomic_bool has_waits;
	atomic_bool has_seen_sms; /* a sample has been taken there, with or without a wait */
};

/*
 * What a start event in the compute queue and an end event behind a copy showed. A copy engine can
 * finish before that start, if another process has the SMs.
 */
struct ct_wait_sample {
	enum copytune_queue queue;
	int route;
	double begun_us;         /* by the host's clock */
	float elapsed_us;        /* between the events */
	float host_us;           /* between their submissions */
	float expected_us;       /* for the copy on an idle GPU */
	bool follows_own_work;   /* a wait may be only for the stream's own earlier work */
	bool tests_time_slicing; /* it only looks for a time slice, and not for a queue's wait */
};

enum ct_wait_change {
	CT_WAIT_UNCHANGED,
	CT_WAIT_MAY_HAVE_ENDED, /* so sample again soon */
	CT_WAIT_CHANGED,        /* a wait has begun or ended */
};

/* Updates the estimate with a sample, and says what that has changed. */
enum ct_wait_change ct_wait_estimate_add(struct ct_wait_estimate *estimate,
					 const struct ct_wait_sample *sample);

/* Fills in the question's waits, for its route. */
void ct_wait_estimate_fill_question(struct ct_wait_estimate *estimate,
				    struct copytune_question *question);
