/* SPDX-License-Identifier: Apache-2.0 */
/* Measuring one GPU within the time budget. */
#pragma once

#include "probe/measure/session.h"
#include "probe/samples/samples.h"

/* Of what, when and how a recording would be made now. The hardware's figures are left 0. */
struct ct_origin ct_sweep_origin(const struct ct_session *session, const char *method);

/* The session is open, and `stored` is the GPU's entry or NULL. Free `recording->samples` whether
 * or not this succeeds. */
int ct_sweep(struct ct_session *session, const struct ct_entry *stored,
	     struct ct_recording *recording, struct ct_error *error);

/*
 * As ct_sweep(), but measures only the peaks, the engines and the threshold. Large copies use the
 * strategies that `basis` picks.
 */
int ct_sweep_figures(struct ct_session *session, const struct ct_entry *basis,
		     struct ct_recording *recording, struct ct_error *error);
