/* SPDX-License-Identifier: Apache-2.0 */
/* Having a GPU to oneself: what the probe and the verification both need before they measure. */
#pragma once

#include "probe/measure/rig.h"

struct ct_session {
	int ordinal;
	const struct ct_gpu *gpu;
	const struct ct_config *config;
	bool force;               /* measure even beside another job */
	const char *how_to_force; /* for messages: "pass --force" */
	void (*progress)(const struct ct_session *session, double share);

	struct ct_rig *rig; /* while open */
	unsigned dropped;   /* a bit for each strategy that copied wrongly */
};

/*
 * How many CPUs this process can measure with, up to the most that a probe uses. Opening a session
 * narrows the affinity, which does not change the answer.
 */
unsigned ct_session_cpus(void);

/*
 * Opens the rig beside the GPU, warms every strategy up and checks its bytes. Fails with
 * EX_TEMPFAIL if the GPU is someone else's. Close the session whether or not this succeeds.
 */
int ct_session_open(struct ct_session *session, struct ct_error *error);
void ct_session_close(struct ct_session *session);

/* Fails if what was measured cannot be trusted: a call failed, or the GPU was shared or slowed. */
int ct_session_check(struct ct_session *session, struct ct_error *error);

/* Checks the bytes of each strategy that is still in the running, and drops those that fail. */
struct ct_trial;
void ct_session_check_bytes(struct ct_session *session, const struct ct_trial *trial);
