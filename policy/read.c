/* From a YAML tree to a policy. */
#include <stdlib.h>
#include <string.h>

#include "policy/array.h"
#include "policy/policy.h"
#include "policy/quantity.h"
#include "policy/text.h"

struct reader {
	const struct ct_input *input;
	struct ct_error *error;
	bool lenient; /* a program wrote the file, so an unknown key is a later release's */
};

static int blame(const struct reader *reader, const struct ct_node *node, int status)
{
	return ct_input_blame(reader->input, node->line, status, reader->error);
}

static int expect(const struct reader *reader, const struct ct_node *node, enum ct_node_type type)
{
	return blame(reader, node, ct_node_expect(node, type, reader->error));
}

typedef int read_member(const struct reader *reader, const struct ct_node *node, int key,
			void *target);

/* Calls `read` for each child whose key is among `keys`. */
static int read_mapping(const struct reader *reader, const struct ct_node *mapping,
			const struct ct_words *keys, read_member *read, void *target)
{
	int status = expect(reader, mapping, CT_NODE_MAPPING);

	for (const struct ct_node *node = mapping->children; node && !status; node = node->next) {
		int key = ct_word_find(keys, node->key);

		if (key)
			status = read(reader, node, key, target);
		else if (!reader->lenient)
			status = blame(reader, node,
				       ct_word_parse(keys, node->key, &key, reader->error));
	}
	return status;
}

static int read_text(const struct reader *reader, const struct ct_node *node, char *text,
		     size_t capacity)
{
	ct_text_copy(text, capacity, node->text);
	return expect(reader, node, CT_NODE_SCALAR);
}

static int read_threshold(const struct reader *reader, const struct ct_node *node, size_t *bytes)
{
	int status = expect(reader, node, CT_NODE_SCALAR);

	return status ? status
		      : blame(reader, node, ct_parse_threshold(node->text, bytes, reader->error));
}

struct row {
	size_t from_count;
	const struct ct_node *node;
};

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return CT_COMPARE(a->from_count, b->from_count);
}

static int read_rows(const struct reader *reader, const struct ct_node *mapping,
		     struct ct_ranges *ranges)
{
	int status = expect(reader, mapping, CT_NODE_MAPPING);
	struct row *rows;
	size_t count = 0;

	ct_for_each_child(node, mapping)
		count++;
	if (status || count == 0)
		return status;
	rows = calloc(count, sizeof(*rows));
	if (!rows)
		return ct_fail_memory(reader->error);

	count = 0;
	for (const struct ct_node *node = mapping->children; node && !status; node = node->next) {
		rows[count].node = node;
		status = blame(reader, node,
			       ct_parse_count(node->key, &rows[count++].from_count, reader->error));
	}
	/* Another tool may have sorted the counts as text. */
	qsort(rows, count, sizeof(*rows), compare_rows);
	for (size_t i = 0; i < count && !status; i++) {
		if (rows[i].from_count == (i ? rows[i - 1].from_count : 0))
			status = ct_fail(
				reader->error, EX_DATAERR,
				"the count is 0 or set twice; give each row its own, from 1 up");
		else
			status = ct_row_parse(ranges, rows[i].from_count, rows[i].node->text,
					      reader->lenient, reader->error);
		status = blame(reader, rows[i].node, status);
	}
	free(rows);
	return status;
}

static int read_goal(const struct reader *reader, const struct ct_node *node, int goal,
		     void *target)
{
	struct ct_ranges *by_goal = target;

	return read_rows(reader, node, &by_goal[goal]);
}

static int read_route(const struct reader *reader, const struct ct_node *node, int route,
		      void *target)
{
	struct ct_ranges(*by_route)[CT_GOAL_END] = target;

	return read_mapping(reader, node, &ct_goals, read_goal, by_route[route]);
}

static int read_peak(const struct reader *reader, const struct ct_node *node, int route,
		     void *target)
{
	double *peak_gb_s = target;

	return blame(reader, node, ct_parse_decimal(node->text, &peak_gb_s[route], reader->error));
}

enum {
	FIGURE_LATENCY = 1,
	FIGURE_RATE
};

static int read_figure(const struct reader *reader, const struct ct_node *node, int key,
		       void *target)
{
	struct ct_engine_figures *figures = target;
	double *value = key == FIGURE_LATENCY ? &figures->latency_us : &figures->gb_s;

	return blame(reader, node, ct_parse_decimal(node->text, value, reader->error));
}

static int read_engine(const struct reader *reader, const struct ct_node *node, int engine,
		       void *target)
{
	static const char *const names[] = {
		[FIGURE_LATENCY] = "latency_us", [FIGURE_RATE] = "gb_s"
	};
	static const struct ct_words keys = CT_WORDS("key", names);
	struct ct_engine_figures *engines = target;

	return read_mapping(reader, node, &keys, read_figure, &engines[engine]);
}

enum entry_key {
	ENTRY_UUID = 1,
	ENTRY_NAME,
	ENTRY_CUDA,
	ENTRY_DRIVER,
	ENTRY_CPU,
	ENTRY_TIME,
	ENTRY_METHOD,
	ENTRY_SETTINGS,
	ENTRY_FLAG_WORKS,
	ENTRY_THRESHOLD,
	ENTRY_ENGINES,
	ENTRY_PEAKS,
	ENTRY_BEST,
	ENTRY_FLAG
};

static const char *const entry_names[] = {
	[ENTRY_UUID] = "uuid",
	[ENTRY_NAME] = "name",
	[ENTRY_CUDA] = "cuda",
	[ENTRY_DRIVER] = "driver",
	[ENTRY_CPU] = "cpu",
	[ENTRY_TIME] = "time",
	[ENTRY_METHOD] = "method",
	[ENTRY_SETTINGS] = "settings",
	[ENTRY_FLAG_WORKS] = "flag_works",
	[ENTRY_THRESHOLD] = "threshold",
	[ENTRY_ENGINES] = "engines",
	[ENTRY_PEAKS] = "peak_gb_s",
	[ENTRY_BEST] = "best",
	[ENTRY_FLAG] = "flag",
};

static int read_entry_member(const struct reader *reader, const struct ct_node *node, int key,
			     void *target)
{
	struct ct_entry *entry = target;
	struct ct_origin *origin = &entry->origin;
	struct ct_gpu *gpu = &origin->gpu;

	switch ((enum entry_key)key) {
	case ENTRY_UUID:
		return read_text(reader, node, gpu->uuid, sizeof(gpu->uuid));
	case ENTRY_NAME:
		return read_text(reader, node, gpu->name, sizeof(gpu->name));
	case ENTRY_CUDA:
		return blame(reader, node, ct_parse_cuda(node->text, &gpu->cuda, reader->error));
	case ENTRY_DRIVER:
		return read_text(reader, node, gpu->driver, sizeof(gpu->driver));
	case ENTRY_CPU:
		return read_text(reader, node, gpu->cpu, sizeof(gpu->cpu));
	case ENTRY_TIME:
		return blame(reader, node,
			     ct_parse_time(node->text, &origin->time_s, reader->error));
	case ENTRY_METHOD:
		return read_text(reader, node, origin->method, sizeof(origin->method));
	case ENTRY_SETTINGS:
		return read_text(reader, node, origin->settings, sizeof(origin->settings));
	case ENTRY_FLAG_WORKS:
		return blame(reader, node,
			     ct_parse_bool(node->text, &entry->flag_works, reader->error));
	case ENTRY_THRESHOLD:
		return read_threshold(reader, node, &entry->threshold);
	case ENTRY_ENGINES:
		return read_mapping(reader, node, &ct_engines, read_engine, entry->engines);
	case ENTRY_PEAKS:
		return read_mapping(reader, node, &ct_routes, read_peak, entry->peak_gb_s);
	case ENTRY_BEST:
		return read_mapping(reader, node, &ct_routes, read_route, entry->best);
	case ENTRY_FLAG:
		return read_mapping(reader, node, &ct_routes, read_route, entry->flag);
	}
	return 0;
}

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

static int check_entries(const struct reader *reader, const struct ct_node *list,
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
		status = blame(reader, sorted[i].node, status);
	}
	free(sorted);
	return status;
}

static int read_entries(const struct reader *reader, const struct ct_node *list,
			struct ct_policy *policy)
{
	static const struct ct_words keys = CT_WORDS("key", entry_names);
	int status = expect(reader, list, CT_NODE_LIST);

	for (const struct ct_node *node = list->children; node && !status; node = node->next) {
		struct ct_entry *entry =
			ct_array_grow(policy->entries, policy->entry_count, sizeof(*entry));

		if (!entry)
			return ct_fail_memory(reader->error);
		policy->entries = entry;
		entry += policy->entry_count++;
		*entry = (struct ct_entry){ .flag_works = true,
					    .threshold = COPYTUNE_DEFAULT_THRESHOLD };
		status = read_mapping(reader, node, &keys, read_entry_member, entry);
	}
	return status || !policy->entry_count ? status : check_entries(reader, list, policy);
}

int ct_gpu_overrides_parse(const struct ct_input *input, const struct ct_node *mapping,
			   struct ct_configured *configured, struct ct_error *error)
{
	const struct reader reader = { .input = input, .error = error };
	int status = expect(&reader, mapping, CT_NODE_MAPPING);

	for (const struct ct_node *node = mapping->children; node && !status; node = node->next) {
		struct ct_gpu_override *gpu =
			ct_array_grow(configured->gpus, configured->gpu_count, sizeof(*gpu));

		if (!gpu)
			return ct_fail_memory(error);
		configured->gpus = gpu;
		gpu += configured->gpu_count++;
		ct_text_copy(gpu->uuid, sizeof(gpu->uuid), node->key);
		status = blame(&reader, node, ct_uuid_check(node->key, error));
		if (status == 0)
			status = read_threshold(&reader, node, &gpu->bytes);
	}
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

static int read_configured_member(const struct reader *reader, const struct ct_node *node, int key,
				  void *target)
{
	struct ct_configured *configured = target;

	switch (key) {
	case CONFIGURED_THRESHOLD:
		configured->threshold.is_set = true;
		return read_threshold(reader, node, &configured->threshold.bytes);
	case CONFIGURED_GPUS:
		return ct_gpu_overrides_parse(reader->input, node, configured, reader->error);
	default:
		if (ct_word_parse(&ct_goals, node->text, &configured->goal, reader->error) &&
		    !reader->lenient)
			return blame(reader, node, EX_DATAERR);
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

static int read_top_member(const struct reader *reader, const struct ct_node *node, int key,
			   void *target)
{
	static const struct ct_words configured_keys = CT_WORDS("key", configured_names);
	struct ct_policy *policy = target;

	switch (key) {
	case TOP_THRESHOLD:
		policy->typed.is_set = true;
		return read_threshold(reader, node, &policy->typed.bytes);
	case TOP_CONFIGURED:
		return read_mapping(reader, node, &configured_keys, read_configured_member,
				    &policy->configured);
	case TOP_GPUS:
		return read_entries(reader, node, policy);
	default: /* read_root() has seen to the others */
		return 0;
	}
}

/*
 * A written policy has `written_by` before any value and `complete` after the last, so one that
 * is cut short has the first without the second, or no values at all.
 */
static int read_root(struct reader *reader, const struct ct_node *root, struct ct_policy *policy)
{
	static const struct ct_words keys = CT_WORDS("key", top_names);
	const struct ct_node *format = ct_node_get(root, top_names[TOP_FORMAT]);
	const struct ct_node *complete = ct_node_get(root, top_names[TOP_COMPLETE]);
	const struct ct_input *input = reader->input;
	struct ct_error *error = reader->error;
	bool is_complete = false;

	if (format && ct_parse_count(format->text, &policy->format, error))
		return blame(reader, format, EX_DATAERR);
	if (policy->format > CT_POLICY_FORMAT)
		return ct_fail(error, EX_DATAERR,
			       "%s: line %u: format %zu was written by a newer copytune, and this "
			       "one reads format %d; upgrade copytune",
			       input->name, format ? format->line : 1, policy->format,
			       CT_POLICY_FORMAT);
	if (format && policy->format == 0)
		return blame(reader, format,
			     ct_fail(error, EX_DATAERR, "there is no format 0; write 'format: 1'"));
	if (!root->children || (root->children == format && !format->next))
		return blame(reader, root,
			     ct_fail(error, EX_DATAERR,
				     "the policy is empty; run 'copytune probe', or write "
				     "'threshold: 256KiB'"));

	reader->lenient = ct_node_get(root, top_names[TOP_WRITTEN_BY]) != NULL;
	if (complete)
		ct_text_to_bool(complete->text, &is_complete);
	if (reader->lenient && !is_complete)
		return ct_fail(error, EX_DATAERR,
			       "%s: line %u: the policy is cut short, it lacks 'complete: true'; "
			       "run 'copytune probe' again",
			       input->name, ct_input_line(input, input->length - 1));
	return read_mapping(reader, root, &keys, read_top_member, policy);
}

int ct_policy_parse(const struct ct_input *input, struct ct_policy *policy, struct ct_error *error)
{
	struct reader reader = { .input = input, .error = error };
	struct ct_document document;
	int status = ct_document_parse(input, &document, error);

	*policy = (struct ct_policy){ 0 };
	if (status == 0)
		status = read_root(&reader, document.root, policy);
	if (status)
		ct_policy_free(policy);
	ct_document_free(&document);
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
