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

static int compare_gpus(const struct ct_gpu *a, const struct ct_gpu *b)
{
	return a->cuda != b->cuda ? CT_COMPARE(a->cuda, b->cuda)
				  : ct_uuid_compare(a->uuid, b->uuid);
}

static int compare_identities(const void *left, const void *right)
{
	const struct identity *a = left, *b = right;
	int order = compare_gpus(a->gpu, b->gpu);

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
		else if (i > 0 && compare_gpus(sorted[i - 1].gpu, sorted[i].gpu) == 0)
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

/* The keys differ, but with and without "GPU-" two of them can still name one GPU. */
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
			status = ct_read_threshold(&reader, node, &gpu->bytes);
	}
	if (status == 0 && configured->gpu_count)
		status = ct_reader_blame(&reader, mapping, sort_overrides(configured, error));
	return status;
}

enum {
	CONFIGURED_THRESHOLD = 1,
	CONFIGURED_GPUS,
	CONFIGURED_GOAL
};

static const char *const configured_names[] = {
	[CONFIGURED_THRESHOLD] = "threshold",
	[CONFIGURED_GPUS] = "gpu_thresholds",
	[CONFIGURED_GOAL] = "goal",
};

static int read_configured_member(const struct ct_reader *reader, const struct ct_node *node,
				  int key, void *target)
{
	struct ct_configured *configured = target;

	switch (key) {
	case CONFIGURED_THRESHOLD:
		configured->threshold.is_set = true;
		return ct_read_threshold(reader, node, &configured->threshold.bytes);
	case CONFIGURED_GPUS:
		return ct_gpu_overrides_parse(reader->input, node, configured, reader->error);
	default:
		if (ct_word_parse(&ct_goals, node->text, &configured->goal, reader->error) &&
		    !reader->lenient)
			return ct_reader_blame(reader, node, EX_DATAERR);
		return 0;
	}
}

enum {
	TOP_FORMAT = 1,
	TOP_WRITTEN_BY,
	TOP_THRESHOLD,
	TOP_CONFIGURED,
	TOP_GPUS,
	TOP_COMPLETE
};

static const char *const top_names[] = {
	[TOP_FORMAT] = "format",       [TOP_WRITTEN_BY] = "written_by",
	[TOP_THRESHOLD] = "threshold", [TOP_CONFIGURED] = "configured",
	[TOP_GPUS] = "gpus",           [TOP_COMPLETE] = "complete",
};

static int read_top_member(const struct ct_reader *reader, const struct ct_node *node, int key,
			   void *target)
{
	static const struct ct_words configured_keys = CT_WORDS("key", configured_names);
	struct ct_policy *policy = target;

	switch (key) {
	case TOP_THRESHOLD:
		policy->typed.is_set = true;
		return ct_read_threshold(reader, node, &policy->typed.bytes);
	case TOP_CONFIGURED:
		return ct_read_mapping(reader, node, &configured_keys, read_configured_member,
				       &policy->configured);
	case TOP_GPUS:
		return read_entries(reader, node, policy);
	default: /* read_root() has seen to the others */
		return 0;
	}
}

static int refuse_newer(const struct ct_input *input, unsigned line, size_t format,
			struct ct_error *error)
{
	return ct_fail(
		error, EX_DATAERR,
		"%s: line %u: format %zu was written by a newer copytune, and this one reads "
		"format %d; upgrade copytune",
		input->name, line, format, CT_POLICY_FORMAT);
}

/* A later format may pass this one's limits, or use more of YAML, and must still be recognised. */
static int screen_format(const struct ct_input *input, struct ct_policy *policy,
			 struct ct_error *error)
{
	static const char key[] = "\nformat: ";
	const char *value = ct_name_skip(input->text, key + 1);
	struct ct_short_text digits;

	if (value == input->text) {
		value = strstr(input->text, key);
		if (!value)
			return 0;
		value += strlen(key);
	}
	ct_text_copy(digits.text, CT_MIN(strspn(value, "0123456789") + 1, sizeof(digits.text)),
		     value);
	if (ct_parse_count(digits.text, &policy->format, error) ||
	    policy->format <= CT_POLICY_FORMAT)
		return 0;
	return refuse_newer(input, ct_input_line(input, (size_t)(value - input->text)),
			    policy->format, error);
}

/*
 * A written policy has `written_by` before any value and `complete` after the last, so one that
 * is cut short has the first without the second, or no values at all. A tool that sorts the keys
 * swaps the two, which serves as well.
 */
static int read_root(struct ct_reader *reader, const struct ct_node *root, struct ct_policy *policy)
{
	static const struct ct_words keys = CT_WORDS("key", top_names);
	const struct ct_node *format = ct_node_get(root, top_names[TOP_FORMAT]);
	const struct ct_node *complete = ct_node_get(root, top_names[TOP_COMPLETE]);
	const struct ct_input *input = reader->input;
	struct ct_error *error = reader->error;
	bool is_complete = false;

	if (format && ct_parse_count(format->text, &policy->format, error))
		return ct_reader_blame(reader, format, EX_DATAERR);
	if (policy->format > CT_POLICY_FORMAT)
		return refuse_newer(input, format ? format->line : 1, policy->format, error);
	if (format && policy->format == 0)
		return ct_reader_blame(
			reader, format,
			ct_fail(error, EX_DATAERR, "there is no format 0; write 'format: 1'"));
	if (!root->children || (root->children == format && !format->next))
		return ct_reader_blame(
			reader, root,
			ct_fail(error, EX_DATAERR,
				"the policy is empty; run 'copytune probe', or write "
				"'threshold: 256KiB'"));

	reader->lenient = ct_node_get(root, top_names[TOP_WRITTEN_BY]) != NULL;
	if (complete)
		ct_text_to_bool(complete->text, &is_complete);
	if (reader->lenient != is_complete)
		return ct_fail(error, EX_DATAERR,
			       "%s: line %u: the policy is cut short, it lacks '%s'; "
			       "run 'copytune probe' again",
			       input->name, ct_input_line(input, input->length - 1),
			       is_complete ? "written_by" : "complete: true");
	return ct_read_mapping(reader, root, &keys, read_top_member, policy);
}

/* The tree has this limit too, but would find out only after parsing that many entries. */
static int screen_entries(const struct ct_input *input, struct ct_error *error)
{
	size_t count = 0;

	for (const char *at = input->text; (at = strstr(at, "uuid")); at++)
		if (++count > CT_POLICY_MAX_ENTRIES)
			return ct_input_blame(
				input, ct_input_line(input, (size_t)(at - input->text)),
				ct_fail(error, EX_DATAERR,
					"too many GPUs, the limit is %d; keep fewer in one file",
					CT_POLICY_MAX_ENTRIES),
				error);
	return 0;
}

int ct_policy_parse(const struct ct_input *input, struct ct_policy *policy, struct ct_error *error)
{
	struct ct_reader reader = { .input = input, .error = error };
	struct ct_yaml_tree tree = { 0 };
	int status;

	*policy = (struct ct_policy){ 0 };
	status = screen_format(input, policy, error);
	if (status == 0)
		status = screen_entries(input, error);
	if (status == 0)
		status = ct_yaml_parse(input, &tree, error);
	if (status == 0)
		status = read_root(&reader, tree.root, policy);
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
