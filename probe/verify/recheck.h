/* SPDX-License-Identifier: Apache-2.0 */
/* The quick probe: whether an entry holds for a GPU, and that GPU's own figures. */
#pragma once

#include "probe/measure/session.h"
#include "probe/samples/samples.h"

/*
 * The session is open. If `basis` holds, `recording` has what ct_fit_renewed() needs; if not, it is
 * empty and `doubt` says why. Free `recording->samples` whether or not this succeeds.
 */
int ct_recheck(struct ct_session *session, const struct ct_entry *basis,
	       struct ct_recording *recording, struct ct_error *doubt, struct ct_error *error);
