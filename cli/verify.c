/* SPDX-License-Identifier: Apache-2.0 */
/* copytune verify */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/format.h"
#include "base/quantity.h"
#include "cli/command.h"
#include "cli/gpu_table.h"
#include "cli/in_force.h"
#include "cli/json.h"
#include "cli/selection.h"
#include "probe/verify/verify.h"

#define WORST_SHOWN 5
#define NO_LONGER_GOOD 1

#define LONGEST_US (3 * CT_SECOND)

static struct {
	const char *policy, *device, *goal, *seed, *force, *config, *format;
} options;

struct plan {
	struct ct_config config;
	struct ct_in_force in_force;
	struct ct_results results;
	int goal;
	size_t seed;
	bool json;
};

static const char *name_of(int strategy)
{
	return ct_word_name(&ct_strategies, strategy);
}

static double gain_beside(const struct ct_verification *verification)
{
	return exp(verification->beside.log_gain / (double)verification->beside.count);
}

static void print_beside(const struct ct_verification *verification)
{
	if (verification->beside.count == 0)
		return;
	printf("  beside compute                  %.2fx the fixed rule on %zu shapes",
	       gain_beside(verification), verification->beside.count);
	ct_for_each_strategy(strategy)
		if (verification->beside.picks[strategy])
			printf(", %zu by %s", verification->beside.picks[strategy],
			       name_of(strategy));
	putchar('\n');
}

static double host_gain(const struct ct_verification *verification, int task)
{
	return exp(verification->host[task].log_gain / (double)verification->host[task].count);
}

static void print_host(const struct ct_verification *verification, int task, const char *label,
		       const char *plain_way)
{
	size_t count = verification->host[task].count;

	if (count)
		printf("  %-31s %.2fx %s on %zu size%s\n", label, host_gain(verification, task),
		       plain_way, count, count == 1 ? "" : "s");
}

static void print_text(const struct ct_verification *verification, const struct ct_verdict *verdict)
{
	printf("  %zu shapes, goal %s, threshold %s (%s)\n", verification->count,
	       ct_word_name(&ct_goals, verification->goal),
	       ct_threshold_text(verification->view.threshold).text,
	       ct_word_name(&ct_sources, verification->view.source));
	printf("  against the fixed 128 KiB rule  %.2fx with flags alone, %.2fx with "
	       "libcopytune-cuda\n",
	       verdict->flags_gain, verdict->library_gain);
	printf("  against the best strategy       %.1f%% slower in the mean, %.1f%% at worst\n",
	       100 * verdict->mean_loss, 100 * verdict->worst_loss);
	print_beside(verification);
	print_host(verification, COPYTUNE_HOST_PIN, "pinning", "the driver");
	print_host(verification, COPYTUNE_HOST_MEMCPY, "memcpy into pinned memory",
		   "the C library");
	print_host(verification, COPYTUNE_HOST_MAPPED, "uploads from a mapped file", "the driver");
	printf("  %-13s %6s %10s %10s  %-7s %9s  %-7s %9s\n", "worst shapes", "count", "mean B",
	       "largest B", "pick", "us", "best", "us");
	for (size_t i = 0; i < CT_MIN(verification->count, WORST_SHOWN); i++) {
		const struct ct_case *tried = &verification->cases[i];
		int best = ct_case_best(tried);

		printf("  %-13s %6zu %10zu %10zu  %-7s %9.1f  %-7s %9.1f\n",
		       ct_word_name(&ct_routes, tried->route), tried->shape.count,
		       tried->shape.mean_bytes, tried->shape.largest_bytes,
		       name_of(tried->library_pick), tried->time_us[tried->library_pick],
		       name_of(best), tried->time_us[best]);
	}
	if (*verdict->fault.message)
		printf("  The policy is no longer good: %s.\n  %s.\n", verdict->fault.message,
		       ct_view_is_set(&verification->view)
			       ? "Remove the set threshold, or run 'copytune probe'"
			       : "Run 'copytune probe'");
	else
		puts("  The policy is good.");
}

static void print_json(const struct ct_verification *verification, const struct ct_verdict *verdict)
{
	ct_json_string("goal", ct_word_name(&ct_goals, verification->goal));
	ct_json_size("threshold_bytes", verification->view.threshold);
	ct_json_string("source", ct_word_name(&ct_sources, verification->view.source));
	ct_json_size("shapes", verification->count);
	ct_json_number("flags_gain", verdict->flags_gain);
	ct_json_number("library_gain", verdict->library_gain);
	ct_json_number("beside_compute_gain", gain_beside(verification));
	ct_json_number("pin_gain", host_gain(verification, COPYTUNE_HOST_PIN));
	ct_json_number("memcpy_gain", host_gain(verification, COPYTUNE_HOST_MEMCPY));
	ct_json_number("mapped_gain", host_gain(verification, COPYTUNE_HOST_MAPPED));
	ct_json_number("mean_loss", verdict->mean_loss);
	ct_json_number("worst_loss", verdict->worst_loss);
	ct_json_begin_array("worst_shapes");
	for (size_t i = 0; i < CT_MIN(verification->count, WORST_SHOWN); i++) {
		const struct ct_case *tried = &verification->cases[i];

		ct_json_begin_object(NULL);
		ct_json_string("route", ct_word_name(&ct_routes, tried->route));
		ct_json_size("count", tried->shape.count);
		ct_json_size("mean_bytes", tried->shape.mean_bytes);
		ct_json_size("largest_bytes", tried->shape.largest_bytes);
		ct_json_string("pick", name_of(tried->library_pick));
		ct_json_number("pick_us", tried->time_us[tried->library_pick]);
		ct_json_string("best", name_of(ct_case_best(tried)));
		ct_json_number("best_us", tried->time_us[ct_case_best(tried)]);
		ct_json_end_object();
	}
	ct_json_end_array();
}

static int measure_gpu(void *context, struct ct_session *session, FILE *output,
		       struct ct_error *message)
{
	static struct ct_verification verification;
	const struct plan *plan = context;
	int status = ct_session_open(session, message);

	memset(&verification, 0, sizeof(verification));
	verification.view =
		ct_policy_view(&plan->in_force.policy, session->gpu, plan->in_force.environment);
	verification.goal = plan->goal ? plan->goal : verification.view.goal;
	if (status == 0)
		status = ct_verify(session, plan->seed, LONGEST_US, &verification, message);
	fwrite(&verification, sizeof(verification), 1, output);
	return status;
}

/* Returns whether the policy is no longer good. */
static bool print_gpu(const struct plan *plan, int ordinal)
{
	const struct ct_gpu_result *result = &plan->results.gpus[ordinal];
	const struct ct_gpu *gpu = &plan->results.inventory.gpus[ordinal];
	const struct ct_verification *verification =
		result->status ? NULL : (void *)result->output.text;
	const char *fault =
		verification ? verification->verdict.fault.message : result->message.message;

	if (!verification)
		ct_notice("%s is not verified: %s", ct_gpu_label(ordinal, gpu).text, fault);
	if (plan->json) {
		ct_json_begin_object(NULL);
		ct_json_gpu(ordinal, gpu);
		ct_json_string("outcome", !verification ? "skipped" : *fault ? "bad" : "good");
		ct_json_string("message", fault);
		if (verification)
			print_json(verification, &verification->verdict);
		ct_json_end_object();
	} else if (verification) {
		printf("%s: %s, CUDA %s, %s\n", ct_gpu_label(ordinal, gpu).text, gpu->name,
		       ct_cuda_text(gpu->cuda).text, gpu->uuid);
		print_text(verification, &verification->verdict);
	}
	return verification && *fault;
}

static int prepare(struct plan *plan, struct ct_error *error)
{
	int status = ct_parse_format(options.format, &plan->json, error);

	if (status == 0 && options.goal)
		status = ct_blame_option(
			"goal", ct_word_parse(&ct_goals, options.goal, &plan->goal, error), error);
	if (status == 0 && options.seed)
		status = ct_blame_option("seed", ct_parse_count(options.seed, &plan->seed, error),
					 error);
	if (status == 0)
		status = ct_config_with_devices(options.config, options.device, &plan->config,
						error);
	if (status == 0)
		status = ct_in_force_load(options.policy, &plan->in_force, error);
	return status;
}

static int verify_all(struct plan *plan, struct ct_error *error)
{
	const struct ct_worker_task task = { .config = &plan->config,
					     .force = options.force,
					     .work = measure_gpu,
					     .context = plan };
	int status = ct_worker_run(&task, &plan->results, error);
	bool any_bad = false;

	if (status)
		return status;
	for (int ordinal = 0; ordinal < plan->results.inventory.count; ordinal++)
		if (plan->results.gpus[ordinal].is_selected)
			any_bad |= print_gpu(plan, ordinal);
	status = ct_selection_status(&plan->config.gpus, options.device, &plan->results, error);
	return any_bad ? NO_LONGER_GOOD : status;
}

static int run(struct ct_error *error)
{
	static struct plan plan = { .seed = 1 };
	int status = prepare(&plan, error);

	if (plan.json) {
		ct_json_begin_object(NULL);
		ct_json_string("policy", plan.in_force.exists ? plan.in_force.path.text : NULL);
		ct_json_begin_array("gpus");
	}
	if (status == 0) {
		*error->message = '\0';
		status = verify_all(&plan, error);
	}
	if (plan.json) {
		ct_json_end_array();
		ct_json_size("status", (size_t)status);
		ct_json_string("error", error->message);
		ct_json_end_object();
	}
	ct_policy_free(&plan.in_force.policy);
	ct_results_free(&plan.results);
	ct_config_free(&plan.config);
	return status;
}

const struct ct_command ct_verify_command = {
	.name = "verify",
	.summary = "Measure the policy on shapes that the probe did not use",
	.options =
		(const struct ct_option[]){
			{ "policy", "FILE", CT_POLICY_HELP, &options.policy, false },
			{ "device", "GPU", CT_DEVICE_HELP, &options.device, true },
			{ "goal", "GOAL", "latency, throughput or busy; the policy's by default",
			  &options.goal, false },
			{ "seed", "N", "draw other shapes", &options.seed, false },
			{ "force", NULL, CT_FORCE_HELP, &options.force, false },
			{ "config", "FILE", CT_CONFIG_HELP, &options.config, false },
			{ "format", "text|json", "how to print the results", &options.format,
			  false },
			{ 0 },
		},
	.run = run,
};
