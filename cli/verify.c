/* copytune verify */
#include <stdio.h>

#include "base/format.h"
#include "base/quantity.h"
#include "cli/command.h"
#include "cli/in_force.h"
#include "cli/json.h"
#include "cli/progress.h"
#include "cli/selection.h"
#include "probe/verify/verify.h"

#define WORST_SHOWN 5
#define NO_LONGER_GOOD 1

static struct {
	const char *policy, *device, *goal, *seed, *force, *config, *format;
} options;

struct plan {
	struct ct_config config;
	struct ct_in_force in_force;
	struct ct_inventory inventory;
	int goal;
	size_t seed;
	bool json;
};

static const char *name_of(int strategy)
{
	return ct_word_name(&ct_strategies, strategy);
}

static void print_text(const struct ct_verification *verification, const struct ct_verdict *verdict)
{
	printf("  %zu shapes, goal %s, threshold %s (%s)\n", verification->count,
	       ct_word_name(&ct_goals, verification->goal),
	       ct_threshold_text(verification->view->threshold).text,
	       ct_word_name(&ct_sources, verification->view->source));
	printf("  against the fixed 128 KiB rule  %.2fx with flags alone, %.2fx with "
	       "libcopytune-cuda\n",
	       verdict->flags_gain, verdict->library_gain);
	printf("  against the best strategy       %.1f%% slower in the mean, %.1f%% at worst\n",
	       100 * verdict->mean_loss, 100 * verdict->worst_loss);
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
		       ct_view_is_set(verification->view)
			       ? "Remove the set threshold, or run 'copytune probe'"
			       : "Run 'copytune probe'");
	else
		puts("  The policy is good.");
}

static void print_json(const struct ct_verification *verification, const struct ct_verdict *verdict)
{
	ct_json_string("goal", ct_word_name(&ct_goals, verification->goal));
	ct_json_size("threshold_bytes", verification->view->threshold);
	ct_json_string("source", ct_word_name(&ct_sources, verification->view->source));
	ct_json_size("shapes", verification->count);
	ct_json_number("flags_gain", verdict->flags_gain);
	ct_json_number("library_gain", verdict->library_gain);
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

/* Sets the fault if the policy uses a strategy that copies wrongly, however fast that is. */
static void check_picks(const struct ct_verification *verification, unsigned dropped,
			struct ct_verdict *verdict)
{
	for (size_t i = 0; i < verification->count; i++)
		if (dropped & 1U << verification->cases[i].library_pick)
			ct_error_set(&verdict->fault, "it picks '%s', which copies wrongly",
				     name_of(verification->cases[i].library_pick));
}

static int verify_gpu(const struct plan *plan, int ordinal)
{
	static struct ct_verification verification;
	const struct ct_gpu *gpu = &plan->inventory.gpus[ordinal];
	struct ct_view view =
		ct_policy_view(&plan->in_force.policy, gpu, plan->in_force.environment);
	struct ct_session session = { .ordinal = ordinal,
				      .gpu = gpu,
				      .config = &plan->config,
				      .force = options.force,
				      .progress = ct_progress_show };
	struct ct_verdict verdict = { 0 };
	int status;

	verification = (struct ct_verification){ .view = &view,
						 .goal = plan->goal ? plan->goal : view.goal,
						 .seed = plan->seed };
	status = ct_session_open(&session, &verdict.fault);
	if (status == 0)
		status = ct_verify(&session, &verification, &verdict.fault);
	ct_session_close(&session);
	ct_progress_clear();
	if (status) {
		ct_notice("GPU %d (%s) is not verified: %s", ordinal, gpu->name,
			  verdict.fault.message);
	} else {
		verdict = ct_verdict_of(verification.cases, verification.count);
		check_picks(&verification, session.dropped, &verdict);
	}

	if (plan->json) {
		ct_json_begin_object(NULL);
		ct_json_gpu(ordinal, gpu);
		ct_json_string("outcome", status                   ? "skipped"
					  : *verdict.fault.message ? "bad"
								   : "good");
		ct_json_string("message", verdict.fault.message);
		if (status == 0)
			print_json(&verification, &verdict);
		ct_json_end_object();
	} else if (status == 0) {
		printf("GPU %d: %s, CUDA %s, %s\n", ordinal, gpu->name,
		       ct_cuda_text(gpu->cuda).text, gpu->uuid);
		print_text(&verification, &verdict);
	}
	verification.view = NULL;
	return status ? status : *verdict.fault.message ? NO_LONGER_GOOD : 0;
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
	if (status == 0)
		status = ct_inventory_take(&plan->inventory, error);
	if (status == 0)
		status = ct_selection_check(&plan->config.gpus, options.device, &plan->inventory,
					    error);
	return status;
}

static int verify_all(const struct plan *plan)
{
	const struct ct_inventory *inventory = &plan->inventory;
	bool any_bad = false;
	int status = 0;

	for (int ordinal = 0; ordinal < inventory->count; ordinal++) {
		if (ct_selection_has(&plan->config.gpus, ordinal, inventory->gpus[ordinal].uuid)) {
			int outcome = verify_gpu(plan, ordinal);

			any_bad |= outcome == NO_LONGER_GOOD;
			status = ct_worse_status(status, outcome);
		}
	}
	return any_bad ? NO_LONGER_GOOD : status;
}

static int run(char *const *operands, int operand_count, struct ct_error *error)
{
	static struct plan plan = { .seed = 1 };
	int status = prepare(&plan, error);

	(void)operands, (void)operand_count;
	if (plan.json) {
		ct_json_begin_object(NULL);
		ct_json_string("policy", plan.in_force.exists ? plan.in_force.path.text : NULL);
		ct_json_begin_array("gpus");
	}
	if (status == 0) {
		*error->message = '\0';
		status = verify_all(&plan);
	}
	if (plan.json) {
		ct_json_end_array();
		ct_json_size("status", (size_t)status);
		ct_json_string("error", error->message);
		ct_json_end_object();
	}
	ct_policy_free(&plan.in_force.policy);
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
