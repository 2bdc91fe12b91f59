/* SPDX-License-Identifier: Apache-2.0 */
/* copytune diff */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/diff/changes.h"
#include "cli/json.h"
#include "cli/phrase.h"
#include "cli/selection.h"

/* A list of more changes than this follows a summary. */
#define MOST_UNSUMMED 12

static const char *format;

/* From the closest on: the same entry, a new driver, and another GPU of the model. */
enum kinship {
	SAME_ENTRY,
	SAME_GPU,
	SAME_MODEL,
	KINSHIP_END
};

static bool are_kin(const struct ct_gpu *a, const struct ct_gpu *b, enum kinship kinship)
{
	if (kinship != SAME_GPU && a->cuda != b->cuda)
		return false;
	return kinship == SAME_MODEL ? *a->name && strcmp(a->name, b->name) == 0
				     : ct_uuid_compare(a->uuid, b->uuid) == 0;
}

/* For each new entry, the old one to compare it with, or NULL. No old one is taken twice. */
static const struct ct_entry *partners[CT_POLICY_MAX_ENTRIES];
static bool is_taken[CT_POLICY_MAX_ENTRIES];

static void pair_up(const struct ct_policy *before, const struct ct_policy *now)
{
	for (enum kinship kinship = 0; kinship < KINSHIP_END; kinship++) {
		for (size_t i = 0; i < now->entry_count; i++) {
			for (size_t j = 0; j < before->entry_count && !partners[i]; j++) {
				if (is_taken[j] || !are_kin(&before->entries[j].origin.gpu,
							    &now->entries[i].origin.gpu, kinship))
					continue;
				partners[i] = &before->entries[j];
				is_taken[j] = true;
			}
		}
	}
}

/* Either entry may be NULL. Returns the status. */
static int print_pair(const struct ct_entry *before, const struct ct_entry *now, bool json,
		      struct ct_error *error)
{
	const struct ct_gpu *gpu = &(now ? now : before)->origin.gpu;
	struct ct_changes changes = { 0 };

	if (before && now)
		ct_compare_entries(before, now, &changes);
	if (before && now && !changes.count && !changes.failed)
		return 0;
	if (json) {
		ct_json_begin_object(NULL);
		ct_json_gpu(-1, gpu);
		ct_json_string("state", !before ? "added" : !now ? "removed" : "changed");
		ct_changes_json(&changes);
		ct_json_end_object();
	} else {
		puts(ct_gpu_phrase(gpu).text);
		if (before && now)
			ct_changes_print(&changes, SIZE_MAX);
		else
			printf("  %-13s %s\n", "changed",
			       now ? "a new entry" : "the entry is gone");
	}
	free(changes.items);
	return changes.failed ? ct_fail_memory(error) : CT_STATUS_DIFFERENT;
}

static void print_summary(const struct ct_policy *before, const struct ct_policy *now)
{
	struct ct_changes all = { 0 };
	size_t paired = 0;

	ct_compare_settings(before, now, &all);
	for (size_t i = 0; i < now->entry_count; i++) {
		if (partners[i])
			ct_compare_entries(partners[i], &now->entries[i], &all);
		paired += partners[i] != NULL;
	}
	if (all.count > MOST_UNSUMMED && !all.failed) {
		printf("Summary\n  entries: %zu compared, %zu added, %zu removed\n", paired,
		       now->entry_count - paired, before->entry_count - paired);
		ct_changes_sum_up(&all);
		putchar('\n');
	}
	free(all.items);
}

static int print_entries(const struct ct_policy *before, const struct ct_policy *now, bool json,
			 struct ct_error *error)
{
	int worst = 0;

	for (size_t i = 0; i < now->entry_count; i++) {
		int status = print_pair(partners[i], &now->entries[i], json, error);

		worst = CT_MAX(worst, status);
	}
	for (size_t i = 0; i < before->entry_count; i++) {
		int status = is_taken[i] ? 0 : print_pair(&before->entries[i], NULL, json, error);

		worst = CT_MAX(worst, status);
	}
	return worst;
}

int ct_diff_print(const struct ct_policy *before, const struct ct_policy *now, bool json,
		  struct ct_error *error)
{
	struct ct_changes changes = { 0 };
	int status;

	pair_up(before, now);
	if (!json)
		print_summary(before, now);
	ct_compare_settings(before, now, &changes);
	if (json) {
		ct_changes_json(&changes);
		ct_json_begin_array("gpus");
	} else if (changes.count) {
		puts("Host");
		ct_changes_print(&changes, SIZE_MAX);
	}
	status = print_entries(before, now, json, error);
	if (json)
		ct_json_end_array();
	free(changes.items);
	if (changes.failed)
		return ct_fail_memory(error);
	return status || !changes.count ? status : CT_STATUS_DIFFERENT;
}

static int run(struct ct_error *error)
{
	struct ct_policy before = { 0 }, now = { 0 };
	bool json;
	int status = ct_parse_format(format, &json, error);

	if (status == 0 && (!ct_operands[1] || ct_operands[2]))
		status = ct_fail(error, EX_USAGE, "name two policies; see 'copytune diff --help'");
	if (status == 0)
		status = ct_policy_read(ct_operands[0], &before, error);
	if (status == 0)
		status = ct_policy_read(ct_operands[1], &now, error);
	if (status == 0) {
		if (json)
			ct_json_begin_object(NULL);
		status = ct_diff_print(&before, &now, json, error);
		if (json) {
			ct_json_size("status", (size_t)status);
			ct_json_end_object();
		}
	}
	ct_policy_free(&before);
	ct_policy_free(&now);
	return status;
}

const struct ct_command ct_diff_command = {
	.name = "diff",
	.operands = "OLD NEW",
	.summary = "Say what differs between two policies",
	.options =
		(const struct ct_option[]){
			{ "format", "FORMAT", "text or json", &format, false },
			{ 0 },
		},
	.run = run,
};
