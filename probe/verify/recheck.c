/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/verify/recheck.h"

#include <stdlib.h>

#include "base/quantity.h"
#include "probe/fit/fit.h"
#include "probe/fit/renew.h"
#include "probe/measure/sweep.h"
#include "probe/verify/verify.h"

/* For trying the entry's picks. Not the default seed of `verify`, which must stay a fresh test. */
#define PICKS_US (200 * CT_MS)
#define PICKS_SEED 0x636865636b

int ct_recheck(struct ct_session *session, const struct ct_entry *basis,
	       struct ct_recording *recording, struct ct_error *doubt, struct ct_error *error)
{
	static struct ct_verification verification;
	struct ct_entry figures;
	int status = ct_sweep_figures(session, basis, recording, error);

	*doubt->message = '\0';
	if (status == 0)
		status = ct_fit_figures(recording, basis, &figures, error);
	if (status == 0 && !ct_figures_differ(&figures, basis, doubt)) {
		verification = (struct ct_verification){ .view = ct_view_of_entry(basis),
							 .goal = COPYTUNE_GOAL_LATENCY };
		status = ct_verify(session, PICKS_SEED, PICKS_US, &verification, error);
		*doubt = verification.verdict.fault;
	}
	if (*doubt->message) {
		free(recording->samples);
		*recording = (struct ct_recording){ 0 };
	}
	return status;
}
