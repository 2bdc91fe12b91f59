/* SPDX-License-Identifier: Apache-2.0 */
/* What a probe does on one GPU: nothing, a check, or the whole sweep. */
#include <stdlib.h>
#include <time.h>

#include "cli/gpu_table.h"
#include "cli/probe/probe.h"
#include "policy/store/health.h"
#include "policy/store/stale.h"
#include "probe/fit/renew.h"
#include "probe/measure/sweep.h"
#include "probe/verify/recheck.h"

/* About what it takes to open a session and make a quick check. */
#define SETUP_US (1500 * CT_MS)

static bool is_due(const struct ct_probe *probe, const struct ct_gpu *gpu, struct ct_error *why)
{
	const struct ct_entry *stored = ct_policy_find(&probe->store.policy, gpu);

	if (ct_hold_covers(&probe->hold, gpu))
		return false;
	return ct_entry_is_stale(stored, gpu, ct_session_cpus(), &probe->config, time(NULL), why) ||
	       ct_health_needs_probe(stored, gpu, probe->config.check_interval_us, why);
}

/* The entry that a quick check might renew, or NULL. */
static const struct ct_entry *find_basis(const struct ct_probe *probe,
					 const struct ct_session *session)
{
	const struct ct_origin origin = ct_sweep_origin(session, "");

	return probe->options->full || probe->options->samples
		       ? NULL
		       : ct_find_basis(&probe->store.policy, &origin);
}

uint64_t ct_probe_least_us(const struct ct_probe *probe, const struct ct_session *session)
{
	return SETUP_US + (find_basis(probe, session) ? 0 : probe->config.time_budget_us);
}

static int record(const struct ct_probe *probe, struct ct_session *session,
		  struct ct_recording *recording, struct ct_error *message)
{
	const struct ct_entry *basis = find_basis(probe, session);
	struct ct_error doubt;
	int status;

	if (basis) {
		status = ct_recheck(session, basis, recording, &doubt, message);
		if (status || !*doubt.message)
			return status;
		if (!*message->message)
			ct_error_set(message, "a check failed: %s", doubt.message);
	}
	return ct_sweep(session, ct_policy_find(&probe->store.policy, session->gpu), recording,
			message);
}

int ct_probe_fit(struct ct_probe *probe, const struct ct_recording *recording,
		 struct ct_entry_update *update, struct ct_error *error)
{
	bool is_check = ct_recording_is_check(recording);
	const struct ct_entry *basis =
		is_check ? ct_find_basis(&probe->store.policy, &recording->origin) : NULL;

	if (is_check && !basis)
		return ct_fail(error, EX_TEMPFAIL,
			       "the entry that %s was checked against is gone; probe again",
			       ct_gpu_label(-1, &recording->origin.gpu).text);
	return ct_fit_into(&probe->store, recording, basis, update, error);
}

/* The samples travel as the text of a samples file, so a probe equals its own replay. */
int ct_probe_measure(struct ct_probe *probe, struct ct_session *session, FILE *output,
		     struct ct_error *message)
{
	struct ct_recording recording = { 0 };
	struct ct_entry_update update = { 0 };
	int status = record(probe, session, &recording, message);

	if (status == 0) {
		ct_recording_print(output, &recording);
		/* The next GPU may be like this one. */
		status = ct_probe_fit(probe, &recording, &update, message);
	}
	free(update.changes.items);
	free(recording.samples);
	return status;
}

int ct_probe_gpu(void *context, struct ct_session *session, FILE *output, struct ct_error *message)
{
	struct ct_probe *probe = context;
	int status;

	if (probe->options->if_stale && !is_due(probe, session->gpu, message))
		return 0;
	status = ct_session_open(session, message);
	return status ? status : ct_probe_measure(probe, session, output, message);
}
