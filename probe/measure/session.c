/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/session.h"

#include "copy/host/cpus.h"
#include "probe/measure/host.h"
#include "probe/measure/link.h"
#include "probe/measure/nvml.h"
#include "probe/measure/observe.h"
#include "probe/measure/timing.h"

#define MOST_USEFUL_CPUS 16

unsigned ct_session_cpus(void)
{
	static unsigned count;
	cpu_set_t cpus;

	if (!count)
		count = ct_cpus_allowed(&cpus);
	return CT_MIN(count, MOST_USEFUL_CPUS);
}

static int fail_in_use(const struct ct_session *session, struct ct_error *error)
{
	return ct_fail(error, EX_TEMPFAIL,
		       "it is in use by another process; try again when it is idle, or %s",
		       session->how_to_force);
}

/* Decided before there is a context, since even that takes memory and time from a running job. */
static int admit(const struct ct_session *session, CUdevice device, struct ct_error *error)
{
	int mode = CU_COMPUTEMODE_DEFAULT;

	if (session->force)
		return 0;
	if (ct_nvml_process_count(session->gpu->uuid) > 0)
		return fail_in_use(session, error);
	ct_cuda.cuDeviceGetAttribute(&mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, device);
	if (mode != CU_COMPUTEMODE_DEFAULT && !session->config->probe_exclusive)
		return ct_fail(error, EX_TEMPFAIL,
			       "it is in exclusive mode, where measuring would shut out a job that "
			       "starts; %s, or set 'probe_exclusive: true'",
			       session->how_to_force);
	return 0;
}

void ct_session_check_bytes(struct ct_session *session, const struct ct_trial *trial)
{
	ct_for_each_in(strategy, ct_strategies_on(trial->route, true) &
					 ct_strategies_for_form(trial->form) & ~session->dropped)
		if (!ct_observe_right_bytes(session->rig, trial, strategy))
			session->dropped |= 1U << strategy;
}

/* The driver sets up each path on its first use. */
static void warm_up(struct ct_session *session)
{
	static const size_t sizes[] = { 1, 4099, 70001, 13, CT_MIB + 5 };

	ct_for_each_route_in(route, session->config->routes) {
		/* The check needs one pitch on both sides. */
		int form = route == COPYTUNE_ROUTE_D2D ? COPYTUNE_FORM_STRIDED
						       : COPYTUNE_FORM_HOST_STRIDED;

		for (size_t count = 1; count <= CT_LENGTH(sizes); count += 2)
			ct_session_check_bytes(session, &(struct ct_trial){ route, count, sizes,
									    COPYTUNE_FORM_BATCH });
		ct_session_check_bytes(session, &(struct ct_trial){ route, 3, &sizes[1], form });
		ct_session_check_bytes(session, &(struct ct_trial){ route, 301, &sizes[3], form });
	}
}

int ct_session_open(struct ct_session *session, struct ct_error *error)
{
	char bus_id[32] = "";
	CUdevice device;
	int status;

	if (!*session->gpu->uuid || ct_cuda.cuDeviceGet(&device, session->ordinal))
		return ct_fail(error, EX_UNAVAILABLE,
			       "it does not answer; check nvidia-smi and the kernel log");
	session->progress(session, 0);
	status = admit(session, device, error);
	if (status)
		return status;
	ct_cuda.cuDeviceGetPCIBusId(bus_id, sizeof(bus_id) - 1, device);
	ct_session_cpus(); /* counts them before the move */
	ct_host_move_beside(bus_id);
	status = ct_rig_open(&session->rig, session->ordinal, session->config, error);
	if (status)
		return status;
	warm_up(session);
	session->rig->link_blocks = ct_measure_link_blocks(session->rig);
	return ct_session_check(session, error);
}

int ct_session_check(struct ct_session *session, struct ct_error *error)
{
	bool shared = !session->force && (ct_nvml_process_count(session->gpu->uuid) > 1 ||
					  ct_observe_company(session->rig));
	int status = ct_rig_status(session->rig, error);

	if (status)
		return status;
	if ((session->dropped & CT_BATCH_CALLS) == CT_BATCH_CALLS)
		return ct_fail(error, EX_UNAVAILABLE,
			       "the driver's own calls copy wrongly; check the GPU's memory and "
			       "its driver");
	if (shared)
		return fail_in_use(session, error);
	if (!session->force && ct_nvml_is_throttled(session->gpu->uuid))
		return ct_fail(
			error, EX_TEMPFAIL,
			"it is throttled by heat or power; try again when it has cooled, or %s",
			session->how_to_force);
	return 0;
}

void ct_session_close(struct ct_session *session)
{
	ct_rig_close(session->rig);
	session->rig = NULL;
}
