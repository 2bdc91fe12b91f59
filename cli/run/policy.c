/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Finding or measuring a policy for the program. This process becomes the program, so the drivers
 * are started only in children, and all of those have ended before the program starts.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/format.h"
#include "base/output.h"
#include "cli/gpu_table.h"
#include "cli/probe/probe.h"
#include "cli/run/postpone.h"
#include "cli/run/run.h"
#include "copy/driver/driver.h"
#include "policy/store/run_policy.h"
#include "policy/store/stale.h"
#include "probe/measure/host.h"

/*
 * These count from the start. Measuring ends well before waiting does, so that the GPU is free
 * again when the program starts, and when the other ranks that wait for this probe start too.
 */
#define LISTING_LIMIT_US (800 * CT_MS)
#define MEASURING_LIMIT_US (8 * CT_SECOND)
#define WAITING_LIMIT_US (9800 * CT_MS)

/* A shorter wait is not announced, and does not postpone the next job's attempt to probe. */
#define SHORT_WAIT_US CT_SECOND

/* A policy that the program could be given. */
struct candidate {
	struct ct_path path;
	struct ct_policy policy;
	struct ct_hold hold;
};

/* What the children find. It is in memory that they share with this process. */
struct findings {
	struct ct_inventory listed;  /* by NVML, so with the GPUs that are hidden from the job */
	struct ct_inventory visible; /* by CUDA */
	struct ct_error why_needed;
	struct ct_error obstacle; /* why a GPU that needs it was not measured, or "" */
	bool has_no_gpu, has_measured, has_failed;
	bool has_said_it_waits;
};

static struct findings *found;
static struct candidate in_force, writable;
static const struct ct_probe_options options = { .if_stale = "" };
static struct ct_probe probe = { .options = &options, .store.lock_fd = -1 };
static double start_us;
static bool is_quiet;

#define say(...) (is_quiet ? (void)0 : ct_notice(__VA_ARGS__))

static double waited_us(void)
{
	return ct_real_us() - start_us;
}

static void say_it_waits(void)
{
	if (!found->has_said_it_waits)
		say("waiting at most 10 s for the GPU to be probed%s%s",
		    *found->why_needed.message ? ": " : "", found->why_needed.message);
	found->has_said_it_waits = true;
}

/* False if the file is not ours to replace, because it is faulty or turns copytune off. */
static bool read_candidate(struct candidate *candidate)
{
	struct ct_error error;
	int status;

	ct_policy_free(&candidate->policy);
	ct_policy_free(&candidate->hold.rejected);
	status = ct_policy_read(candidate->path.text, &candidate->policy, &error);
	ct_hold_read(&candidate->hold, candidate->path.text, status ? NULL : &candidate->policy);
	if (status == EX_DATAERR)
		say("the policy is ignored: %s", error.message);
	return status != EX_DATAERR && !candidate->policy.configured.is_disabled;
}

/*
 * An entry's age or settings do not justify delaying a job. An entry with no time was written by a
 * user, so a probe must not replace it.
 */
static bool lacks(const struct ct_policy *policy, const struct ct_hold *hold,
		  const struct ct_gpu *gpu)
{
	const struct ct_entry *entry = ct_policy_entry_for(policy, gpu);
	struct ct_error why;

	if (ct_hold_covers(hold, gpu))
		return false;
	if (!entry)
		ct_error_set(&why, "no policy applies under CUDA %s", ct_cuda_text(gpu->cuda).text);
	else if (!entry->origin.time_s ||
		 !ct_entry_is_outdated(entry, gpu, ct_session_cpus(), &why))
		return false;
	if (!*found->why_needed.message)
		found->why_needed = why;
	return true;
}

/* If NVML lists no GPUs, assume that the host has those that were measured under its name. */
static bool has_entry_from_here(const struct candidate *candidate)
{
	const struct ct_policy *policy = &candidate->policy;
	char host[sizeof(policy->entries->origin.host)] = "";

	ct_host_name(host, sizeof(host));
	for (size_t i = 0; i < policy->entry_count; i++) {
		const struct ct_origin *origin = &policy->entries[i].origin;
		struct ct_gpu gpu = origin->gpu;

		gpu.cuda = ct_cuda.version;
		ct_host_driver_version(gpu.driver, sizeof(gpu.driver));
		if (strcmp(origin->host, host) == 0 && !lacks(policy, &candidate->hold, &gpu))
			return true;
	}
	return false;
}

static int count_lacking(const struct candidate *candidate, const struct ct_inventory *inventory)
{
	int count = 0;

	for (int i = 0; i < inventory->count; i++)
		count += lacks(&candidate->policy, &candidate->hold, &inventory->gpus[i]);
	return inventory->count ? count : !has_entry_from_here(candidate);
}

static bool is_enough(const struct candidate *candidate)
{
	return count_lacking(candidate, &found->listed) == 0;
}

/* In a child. The store has what other ranks, and this probe on other GPUs, have measured. */
static bool needs_probe(const struct ct_gpu *gpu)
{
	return lacks(&in_force.policy, &in_force.hold, gpu) &&
	       lacks(&probe.store.policy, &probe.hold, gpu);
}

static int probe_gpu(void *context, struct ct_session *session, FILE *output,
		     struct ct_error *message)
{
	int status;

	if (!needs_probe(session->gpu))
		return 0;
	if (waited_us() + (double)ct_probe_least_us(context, session) > MEASURING_LIMIT_US)
		return ct_fail(message, EX_TEMPFAIL, CT_OUT_OF_TIME);
	session->how_to_force = "run 'copytune probe --force'";
	status = ct_session_open(session, message);
	if (status)
		return status;
	say_it_waits();
	return ct_probe_measure(context, session, output, message);
}

static void note_results(const struct ct_results *results)
{
	found->visible = results->inventory;
	found->has_measured = probe.store.is_measured;
	for (int i = results->inventory.count - 1; i >= 0; i--) {
		found->has_failed |= results->gpus[i].has_failed;
		if (results->gpus[i].status && needs_probe(&results->inventory.gpus[i]))
			ct_error_set(&found->obstacle, "%s: %s",
				     ct_gpu_label(i, &results->inventory.gpus[i]).text,
				     results->gpus[i].message.message);
	}
}

/* Whether another rank has done what could be done, while this one waited for the lock. */
static bool is_settled_meanwhile(void)
{
	return !read_candidate(&writable) || is_enough(&writable) ||
	       ct_probing_is_postponed(writable.path.text, &found->listed);
}

static void probe_gpus(void)
{
	struct ct_error error;
	int status;

	/* A container may have the host's policy, and not the configuration that it carries. */
	if (ct_configured_equal(&probe.config.configured, &(struct ct_configured){ 0 }))
		probe.config.configured = in_force.policy.configured;
	probe.work = probe_gpu;
	probe.deadline_us = start_us + MEASURING_LIMIT_US;
	status = ct_probe_open_store(&probe, &error);
	if (status == 0 && !is_settled_meanwhile())
		status = ct_probe_run(&probe, &error);
	found->has_no_gpu = status == EX_UNAVAILABLE;
	found->obstacle = status ? error : (struct ct_error){ "" };
	if (status == 0)
		note_results(&probe.results);
}

static void list_gpus(void)
{
	const struct ct_worker_task task = { .config = &probe.config,
					     .only_lists = true,
					     .deadline_us = start_us + LISTING_LIMIT_US };
	struct ct_error unused;

	ct_worker_run(&task, &probe.results, &unused);
	found->listed = probe.results.inventory;
}

/*
 * The child starts a worker for the driver. So a worker that is stuck in the kernel is left to
 * init, and not to the program. Standard input and output are the program's.
 */
static void run_in_child(void (*work)(void))
{
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	pid_t parent = getpid(), child = fork();

	if (child == 0) {
		int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

		for (int fd = 0; fd < (is_quiet ? 3 : 2); fd++)
			dup2(nothing, fd);
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
			work();
		_exit(0);
	}
	while (child > 0 && waitpid(child, NULL, WNOHANG) == 0) {
		if (waited_us() > SHORT_WAIT_US)
			say_it_waits();
		if (waited_us() > WAITING_LIMIT_US)
			kill(child, SIGKILL);
		usleep(CT_MS);
	}
	signal(SIGCHLD, inherited);
}

static bool is_worth_repeating(void)
{
	/* If only hidden GPUs lack an entry, the next job would start CUDA for nothing. */
	if (!*found->obstacle.message)
		return is_enough(&writable);
	return waited_us() < SHORT_WAIT_US || (found->has_measured && !found->has_failed);
}

static void measure(void)
{
	const char *path = writable.path.text;
	struct ct_error unused;

	ct_output_make_folders(path);
	if (ct_output_check(path, &unused)) {
		if (found->listed.count)
			say("not probed: %s cannot be written; set "
			    "COPYTUNE_POLICY to a file that can",
			    path);
		return;
	}
	if (ct_probing_is_postponed(path, &found->listed)) {
		ct_log("probing is postponed after an attempt that was of no use");
		return;
	}
	/* The child replaces this message, unless it is killed, as when it waits for the lock. */
	ct_error_set(&found->obstacle, CT_OUT_OF_TIME);
	run_in_child(probe_gpus);
	if (*found->obstacle.message && !found->has_no_gpu)
		say("not probed: %s", found->obstacle.message);
	read_candidate(&writable);
	if (!is_worth_repeating() && !ct_probing_is_postponed(path, &found->listed))
		ct_probing_postpone(path, &found->listed, waited_us());
}

/* CUDA is started only if NVML does not show that a policy is enough, since that is slow. */
static void provide(void)
{
	const struct ct_inventory *known;

	run_in_child(list_gpus);
	if (is_enough(&in_force))
		return;
	ct_store_default_path(&writable.path);
	if (!read_candidate(&writable))
		return;
	if (!is_enough(&writable))
		measure();
	known = found->visible.count ? &found->visible : &found->listed;
	/* The host's policy would hide the user's. */
	if (ct_locate_policy(&in_force.path) &&
	    strcmp(in_force.path.text, writable.path.text) != 0 &&
	    count_lacking(&writable, known) < count_lacking(&in_force, known))
		setenv("COPYTUNE_POLICY", writable.path.text, 1);
}

bool ct_run_provide_policy(bool quiet)
{
	const char *failure = ct_driver_load();
	struct ct_error error;

	is_quiet = quiet;
	start_us = ct_real_us();
	if (ct_cuda.version && ct_cuda.version < CT_CUDA_WITH_BATCH) {
		say("nothing is tuned: " CT_OLD_DRIVER_FORMAT, ct_cuda_text(ct_cuda.version).text);
		return false;
	}
	if (failure)
		return false;
	if (ct_config_read(NULL, &probe.config, &error)) {
		say("not probed: %s", error.message);
		return true;
	}
	ct_locate_policy(&in_force.path);
	if (probe.config.configured.is_disabled || !read_candidate(&in_force))
		return true;
	found = mmap(NULL, sizeof(*found), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (found == MAP_FAILED)
		return true;
	provide();
	return !found->has_no_gpu;
}
