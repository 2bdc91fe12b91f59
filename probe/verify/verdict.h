/* SPDX-License-Identifier: Apache-2.0 */
/* Whether a policy is still good, from times on shapes that the probe did not use. Pure. */
#pragma once

#include "policy/view.h"

struct ct_case {
	int route;
	struct ct_shape shape;
	double time_us[CT_STRATEGY_END]; /* NAN for a strategy that a client would not use */
	int flag_pick, library_pick;     /* the policy's choices for the two kinds of client */
};

/* Means are geometric. A gain is a ratio of speeds; a loss is the share of extra time. */
struct ct_verdict {
	double flags_gain, library_gain; /* over the fixed rule */
	double mean_loss, worst_loss;    /* of the library's pick, against the best strategy */
	struct ct_error fault;           /* why the policy is no longer good, or "" */
};

/* The threads that a policy gives to pinning or memcpy, against the driver or the C library. */
struct ct_host_check {
	size_t count, harmed; /* of the sizes that were timed */
	double log_gain;      /* summed */
	bool is_wrong;        /* in the bytes */
};

int ct_case_best(const struct ct_case *tried);
double ct_case_loss(const struct ct_case *tried);

/* Whether either client's pick is so much slower than the fixed rule's that it fails the policy. */
bool ct_case_is_harmed(const struct ct_case *tried);

/* Sorts the cases, of which there is at least one, by falling loss. `dropped` copied wrongly. */
struct ct_verdict ct_verdict_of(struct ct_case *cases, size_t count, unsigned dropped);

void ct_host_check_add(struct ct_host_check *check, double plain_us, double threads_us);

/* Sets the verdict's fault if the check of that task shows one. */
void ct_verdict_add_host(struct ct_verdict *verdict, int task, const struct ct_host_check *check);
