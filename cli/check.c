/* copytune check */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/format.h"
#include "cli/command.h"
#include "cli/in_force.h"
#include "cli/json.h"
#include "policy/store/stale.h"
#include "policy/store/store.h"
#include "probe/measure/inventory.h"

#define STATUS_STALE 1

static const char *policy_path, *config_path, *format, *files_only;

struct check {
	bool json;
	struct ct_config config;
	struct ct_in_force in_force;
	unsigned stale_count;
};

static void print_file(const struct check *check, const char *what, const char *path, bool exists,
		       int status, const struct ct_error *problem)
{
	if (check->json) {
		ct_json_begin_object(what);
		ct_json_string("path", path);
		ct_json_string("state", status ? "refused" : exists ? "valid" : "absent");
		ct_json_string("error", status ? problem->message : NULL);
		ct_json_end_object();
	} else if (status == 0) {
		printf("%s %s: %s\n", what, path, exists ? "valid" : "absent; the defaults hold");
	}
	if (status)
		ct_notice("%s", problem->message);
}

/* A fault in one file does not hide a fault in the other. */
static int check_files(struct check *check)
{
	struct ct_in_force *in_force = &check->in_force;
	const char *path = config_path ? config_path : CT_CONFIG_PATH;
	struct ct_error problem;
	int config_status = ct_config_read(config_path, &check->config, &problem), policy_status;

	print_file(check, "configuration", path, access(path, F_OK) == 0, config_status, &problem);
	policy_status = ct_in_force_load(policy_path, in_force, &problem);
	print_file(check, "policy", in_force->path.text, in_force->exists, policy_status, &problem);
	return config_status ? config_status : policy_status;
}

/* Not staleness: a configuration is usually checked before it is put in force. */
static void print_applied(const struct check *check)
{
	bool applied =
		ct_configured_equal(&check->in_force.policy.configured, &check->config.configured);

	if (check->json)
		ct_json_bool("configuration_applied", applied);
	else if (!applied)
		puts("the policy does not carry the configuration's thresholds and goal: "
		     "reload the service, or run 'copytune probe --if-stale'");
}

/* `present` is the GPU as it is now, or NULL when there is only the entry to go by. */
static void judge(struct check *check, const struct ct_entry *entry, const struct ct_gpu *present)
{
	const struct ct_gpu *gpu = present ? present : &entry->origin.gpu;
	struct ct_error why = { "" };
	bool stale = ct_entry_is_stale(entry, present, &check->config, time(NULL), &why);

	check->stale_count += stale;
	if (!check->json) {
		printf("%s (%s, CUDA %s): %s%s\n", gpu->uuid, gpu->name,
		       ct_cuda_text(gpu->cuda).text, stale ? "stale: " : "current", why.message);
		return;
	}
	ct_json_begin_object(NULL);
	ct_json_string("uuid", gpu->uuid);
	ct_json_string("name", gpu->name);
	ct_json_string("cuda", ct_cuda_text(gpu->cuda).text);
	ct_json_bool("present", present);
	ct_json_bool("stale", stale);
	ct_json_string("reason", why.message);
	ct_json_end_object();
}

static void judge_all(struct check *check, const struct ct_inventory *inventory)
{
	const struct ct_policy *policy = &check->in_force.policy;

	for (int ordinal = 0; ordinal < inventory->count; ordinal++) {
		const struct ct_gpu *gpu = &inventory->gpus[ordinal];

		if (ct_selection_has(&check->config.gpus, ordinal, gpu->uuid))
			judge(check, ct_policy_find(policy, gpu), gpu);
	}
	for (size_t i = 0; inventory->count == 0 && i < policy->entry_count; i++)
		judge(check, &policy->entries[i], NULL);
}

static int check_entries(struct check *check, struct ct_error *error)
{
	static struct ct_inventory inventory;
	struct ct_error why = { "" };
	int status = ct_inventory_take(&inventory, &why);

	if (check->json) {
		ct_json_string("gpu_error", why.message);
		ct_json_begin_array("gpus");
	} else if (status) {
		printf("entries are judged by their age and settings alone: %s\n", why.message);
	}
	judge_all(check, &inventory);
	if (check->json)
		ct_json_end_array();
	if (check->stale_count)
		return ct_fail(error, STATUS_STALE,
			       "the policy is stale; run 'copytune probe --if-stale'");
	return status == EX_TEMPFAIL ? ct_fail(error, status, "%s", why.message) : 0;
}

static int run(char *const *operands, int operand_count, struct ct_error *error)
{
	struct check check = { 0 };
	int status = ct_parse_format(format, &check.json, error);

	(void)operands, (void)operand_count;
	if (status)
		return status;
	if (check.json)
		ct_json_begin_object(NULL);
	status = check_files(&check);
	if (status == 0 && !files_only) {
		print_applied(&check);
		status = check_entries(&check, error);
	}
	if (check.json) {
		ct_json_size("status", (size_t)status);
		ct_json_end_object();
	}
	ct_policy_free(&check.in_force.policy);
	ct_config_free(&check.config);
	return status;
}

const struct ct_command ct_check_command = {
	.name = "check",
	.summary = "Validate the configuration and the policy, and say what is stale",
	.options =
		(const struct ct_option[]){
			{ "policy", "FILE", CT_POLICY_HELP, &policy_path, false },
			{ "config", "FILE", CT_CONFIG_HELP, &config_path, false },
			{ "files-only", NULL, "validate the files, and judge no entry", &files_only,
			  false },
			{ "format", "FORMAT", "text or json", &format, false },
			{ 0 },
		},
	.run = run,
};
