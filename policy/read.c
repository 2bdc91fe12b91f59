/* SPDX-License-Identifier: Apache-2.0 */
/* A policy file as a whole. read_entry.c reads each GPU's part. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/quantity.h"
#include "base/text.h"
#include "policy/reader.h"

struct identity {
	const struct ct_gpu *gpu;
	const struct ct_node *node;
};

static int compare_identities(const void *left, const void *right)
{
	const struct identity *a = left, *b = right;
	int order = ct_gpu_compare(a->gpu, b->gpu);

	return order ? order : CT_COMPARE(a->node->line, b->node->line);
}

static int check_entries(const struct ct_reader *reader, const struct ct_node *list,
			 const struct ct_policy *policy)
{
	struct identity *sorted = calloc(policy->entry_count, sizeof(*sorted));
	size_t count = 0;
	int status = 0;

	if (!sorted)
		return ct_fail_memory(reader->error);
	ct_for_each_child(node, list) {
		sorted[count] = (struct identity){ &policy->entries[count].origin.gpu, node };
		count++;
	}
	qsort(sorted, count, sizeof(*sorted), compare_identities);
	for (size_t i = 0; i < count && !status; i++) {
		if (!*sorted[i].gpu->uuid || !sorted[i].gpu->cuda)
			status = ct_fail(reader->error, EX_DATAERR,
					 "the entry does not say which GPU it is for; give it "
					 "'uuid' and 'cuda'");
		else if (i > 0 && ct_gpu_compare(sorted[i - 1].gpu, sorted[i].gpu) == 0)
			status = ct_fail(reader->error, EX_DATAERR,
					 "this GPU and CUDA version have an entry on line %u too; "
					 "remove one",
					 sorted[i - 1].node->line);
		status = ct_reader_blame(reader, sorted[i].node, status);
	}
	free(sorted);
	return status;
}

static int read_entries(const struct ct_reader *reader, const struct ct_node *list,
			struct ct_policy *policy)
{
	int status = ct_reader_expect(reader, list, CT_NODE_LIST);

	for (const struct ct_node *node = list->children; node && !status; node = node->next) {
		struct ct_entry *entry =
			ct_array_grow(policy->entries, policy->entry_count, sizeof(*entry));

		if (!entry)
			return ct_fail_memory(reader->error);
		policy->entries = entry;
		status = ct_read_entry(reader, node, entry + policy->entry_count++);
	}
	return status || !policy->entry_count ? status : check_entries(reader, list, policy);
}

static int compare_overrides(const void *left, const void *right)
{
	const struct ct_gpu_override *a = left, *b = right;

	return ct_uuid_compare(a->uuid, b->uuid);
}

/* Two different keys can name one GPU, since the "GPU-" before a UUID is optional. */
static int sort_overrides(struct ct_configured *configured, struct ct_error *error)
{
	struct ct_gpu_override *gpus = configured->gpus;

	qsort(gpus, configured->gpu_count, sizeof(*gpus), compare_overrides);
	for (size_t i = 1; i < configured->gpu_count; i++)
		if (compare_overrides(&gpus[i - 1], &gpus[i]) == 0)
			return ct_fail(error, EX_DATAERR, "'%s' is set twice; remove one",
				       gpus[i].uuid);
	return 0;
}

int ct_gpu_overrides_parse(const struct ct_input *input, const struct ct_node *mapping,
			   struct ct_configured *configured, struct ct_error *error)
{
	const struct ct_reader reader = { .input = input, .error = error };
	int status = ct_reader_expect(&reader, mapping, CT_NODE_MAPPING);

	for (const struct ct_node *node = mapping->children; node && !status; node = node->next) {
		struct ct_gpu_override *gpu =
			ct_array_grow(configured->gpus, configured->gpu_count, sizeof(*gpu));

		if (!gpu)
			return ct_fail_memory(error);
		configured->gpus = gpu;
		gpu += configured->gpu_count++;
		ct_text_copy(gpu->uuid, sizeof(gpu->uuid), node->key);
		status = ct_reader_blame(&reader, node, ct_uuid_check(node->key, error));
		if (status == 0)
			status = ct_read_value(&reader, node, THRESHOLD, &gpu->bytes);
	}
	if (status == 0 && configured->gpu_count)
		status = ct_reader_blame(&reader, mapping, sort_overrides(configured, error));
	return status;
}

enum {
	CONFIGURED_THRESHOLD = 1,
	CONFIGURED_GPUS,
	CONFIGURED_GOAL,
	CONFIGURED_ENABLED,
	CONFIGURED_STRATEGIES,
};

static const char *const configured_names[] = {
	[CONFIGURED_THRESHOLD] = "threshold",
	[CONFIGURED_GPUS] = "gpu_thresholds",
	[CONFIGURED_GOAL] = "goal",
	[CONFIGURED_ENABLED] = "enabled",
	[CONFIGURED_STRATEGIES] = "strategies",
};

static int read_configured_member(const struct ct_reader *reader, const struct ct_node *node,
				  int key, void *target)
{
	struct ct_configured *configured = target;
	unsigned allowed = 0;
	bool is_enabled = true;
	int status;

	switch (key) {
	case CONFIGURED_ENABLED:
		status = ct_read_value(reader, node, SWITCH, &is_enabled);
		configured->is_disabled = !is_enabled;
		return status;
	case CONFIGURED_STRATEGIES:
		status = ct_read_strategies(reader, node, &allowed);
		configured->barred = CT_ALL_STRATEGIES & ~allowed;
		return status;
	case CONFIGURED_THRESHOLD:
		configured->threshold.is_set = true;
		return ct_read_value(reader, node, THRESHOLD, &configured->threshold.bytes);
	case CONFIGURED_GPUS:
		return ct_gpu_overrides_parse(reader->input, node, configured, reader->error);
	default:
		return ct_read_word(reader, node, &ct_goals, node->text, &configured->goal);
	}
}

enum {
	TOP_THRESHOLD = 1,
	TOP_CONFIGURED,
	TOP_GPUS,
	TOP_FORMAT,
	TOP_WRITTEN_BY,
	TOP_WITHHELD,
	TOP_COMPLETE,
};

static const char *const top_names[] = {
	[TOP_THRESHOLD] = "threshold", [TOP_CONFIGURED] = "configured", [TOP_GPUS] = "gpus",
	[TOP_FORMAT] = "format",       [TOP_WRITTEN_BY] = "written_by", [TOP_WITHHELD] = "withheld",
	[TOP_COMPLETE] = "complete",
};

static const struct ct_words top_keys = CT_WORDS("key", top_names);

static int read_top_member(const struct ct_reader *reader, const struct ct_node *node, int key,
			   void *target)
{
	static const struct ct_words configured_keys = CT_WORDS("key", configured_names);
	struct ct_policy *policy = target;

	switch (key) {
	case TOP_THRESHOLD:
		policy->typed.is_set = true;
		return ct_read_value(reader, node, THRESHOLD, &policy->typed.bytes);
	case TOP_CONFIGURED:
		return ct_read_mapping(reader, node, &configured_keys, read_configured_member,
				       &policy->configured);
	case TOP_GPUS:
		return read_entries(reader, node, policy);
	default: /* read_format() and read_root() read the other keys */
		return 0;
	}
}

enum {
	WITHHELD_DISABLED = TOP_GPUS + 1,
	WITHHELD_BARRED,
};

static int read_withheld_member(const struct ct_reader *reader, const struct ct_node *node, int key,
				void *target)
{
	struct ct_policy *policy = target;

	switch (key) {
	case WITHHELD_DISABLED:
		return ct_read_value(reader, node, SWITCH, &policy->configured.is_disabled);
	case WITHHELD_BARRED:
		return ct_read_strategies(reader, node, &policy->configured.barred);
	default:
		return read_top_member(reader, node, key, policy);
	}
}

/*
 * While a switch was set, release 1.1 stored the policy under `withheld`, and a reduced copy at the
 * top of the file. Only the top's `threshold` counts, since that is where a person types it.
 */
static int migrate_withheld(const struct ct_reader *reader, const struct ct_node *root,
			    const struct ct_node *withheld, struct ct_policy *policy)
{
	static const char *const names[] = {
		[TOP_THRESHOLD] = "threshold", [TOP_CONFIGURED] = "configured",
		[TOP_GPUS] = "gpus",           [WITHHELD_DISABLED] = "disabled",
		[WITHHELD_BARRED] = "barred",
	};
	static const struct ct_words keys = CT_WORDS("key", names);
	struct ct_policy top = { 0 };
	int status = ct_read_mapping(reader, root, &top_keys, read_top_member, &top);

	if (status == 0)
		status = ct_read_mapping(reader, withheld, &keys, read_withheld_member, policy);
	if (top.typed.is_set)
		policy->typed = top.typed;
	ct_policy_free(&top);
	return status;
}

/*
 * `status` is the YAML parser's. A later format may exceed the parser's limits, so the format is
 * checked first: "upgrade copytune" is then the better message.
 */
static int read_format(const struct ct_reader *reader, const struct ct_node *root, size_t *format,
		       int status)
{
	const struct ct_node *node = ct_node_get(root, top_names[TOP_FORMAT]);
	struct ct_error why;
	bool is_number = node && ct_parse_count(node->text, format, &why) == 0;

	if (is_number && *format > CT_POLICY_FORMAT)
		return ct_reader_refuse(reader, node,
					"format %zu was written by a newer copytune, and this one "
					"reads format %d; upgrade copytune",
					*format, CT_POLICY_FORMAT);
	if (status)
		return status;
	if (node && *format == 0)
		return ct_reader_refuse(reader, node, "%s",
					is_number ? "there is no format 0; write 'format: 1'"
						  : why.message);
	if (!root->children || (root->children == node && !node->next))
		return ct_reader_refuse(reader, root,
					"the policy is empty; run 'copytune probe', or write "
					"'threshold: 256KiB'");
	return 0;
}

/*
 * A generated policy has `written_by` before its values and `complete` after them. A file with only
 * one of the two was cut short. That also holds after a tool has sorted the keys, which swaps them.
 */
static int read_root(struct ct_reader *reader, const struct ct_yaml_tree *tree,
		     struct ct_policy *policy)
{
	const struct ct_node *withheld = ct_node_get(tree->root, top_names[TOP_WITHHELD]);
	const struct ct_node *writer = ct_node_get(tree->root, top_names[TOP_WRITTEN_BY]);
	const struct ct_node *complete = ct_node_get(tree->root, top_names[TOP_COMPLETE]);
	bool is_complete = false;

	if (complete)
		ct_text_to_bool(complete->text, &is_complete);
	if (is_complete != (writer != NULL))
		return ct_input_refuse(
			reader->input, tree->last_line, reader->error,
			"the policy is cut short, it lacks '%s'; run 'copytune probe' again",
			is_complete ? "written_by" : "complete: true");
	if (writer) {
		reader->ignored = &policy->ignored;
		policy->is_from_later_release = strverscmp(writer->text, PACKAGE_STRING) > 0;
	}
	return withheld ? migrate_withheld(reader, tree->root, withheld, policy)
			: ct_read_mapping(reader, tree->root, &top_keys, read_top_member, policy);
}

int ct_policy_parse(const struct ct_input *input, struct ct_policy *policy, struct ct_error *error)
{
	struct ct_reader reader = { .input = input, .error = error };
	struct ct_yaml_tree tree;
	int status = ct_yaml_parse(input, &tree, error);

	*policy = (struct ct_policy){ 0 };
	status = read_format(&reader, tree.root, &policy->format, status);
	if (status == 0)
		status = read_root(&reader, &tree, policy);
	if (status)
		ct_policy_free(policy);
	ct_yaml_free(&tree);
	return status;
}

int ct_policy_read(const char *path, struct ct_policy *policy, struct ct_error *error)
{
	struct ct_input input;
	int status = ct_input_read(path, CT_POLICY_MAX_BYTES, &input, error);

	*policy = (struct ct_policy){ 0 };
	if (status == 0)
		status = ct_policy_parse(&input, policy, error);
	ct_input_free(&input);
	return status;
}
