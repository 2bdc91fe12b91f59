/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/store/config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/format.h"
#include "base/quantity.h"
#include "base/text.h"

#define ALL_ROUTES ((1U << CT_ROUTE_END) - 2)
#define YEAR (365 * CT_DAY)

enum type {
	FORMAT,
	GPUS,
	ROUTES,
	STRATEGIES,
	DURATION,
	AGE,
	SIZE,
	SWITCH,
	NEGATED_SWITCH,
	GOAL,
	THRESHOLD,
	GPU_THRESHOLDS,
	PATH
};

struct setting {
	const char *key;
	enum type type;
	size_t offset;
	const char *initial; /* NULL: zero */
	uint64_t least, most;
};

#define AT(member) offsetof(struct ct_config, member)

static const struct setting settings[] = {
	{ 0 },
	{ "format", FORMAT, 0, NULL, 0, 0 },
	{ "gpus", GPUS, AT(gpus), NULL, 0, 0 },
	{ "routes", ROUTES, AT(routes), "all", 0, 0 },
	{ "time_budget", DURATION, AT(time_budget_us), "3s", 100 * CT_MS, CT_HOUR },
	{ "device_memory", SIZE, AT(device_memory_bytes), "384MiB", 8 * CT_MIB, 64 * CT_GIB },
	{ "pinned_memory", SIZE, AT(pinned_memory_bytes), "160MiB", 8 * CT_MIB, 64 * CT_GIB },
	{ "busy_kernel", DURATION, AT(busy_kernel_us), "2ms", 100, 100 * CT_MS },
	{ "busy_block", DURATION, AT(busy_block_us), "250us", 5, 100 * CT_MS },
	{ "probe_exclusive", SWITCH, AT(probe_exclusive), "false", 0, 0 },
	{ "gpu_time_limit", DURATION, AT(gpu_time_limit_us), "60s", 100 * CT_MS, CT_HOUR },
	{ "max_age", AGE, AT(max_age_us), "30d", CT_SECOND, 100 * YEAR },
	{ "enabled", NEGATED_SWITCH, AT(configured.is_disabled), "true", 0, 0 },
	{ "strategies", STRATEGIES, AT(configured.barred), "all", 0, 0 },
	{ "goal", GOAL, AT(configured.goal), NULL, 0, 0 },
	{ "threshold", THRESHOLD, AT(configured.threshold), NULL, 0, 0 },
	{ "gpu_thresholds", GPU_THRESHOLDS, AT(configured), NULL, 0, 0 },
	{ "probe_time_limit", DURATION, AT(probe_time_limit_us), "10min", 100 * CT_MS, CT_DAY },
	{ "ready_limit", DURATION, AT(ready_limit_us), "60s", 100 * CT_MS, 5 * CT_MINUTE },
	{ "check_interval", DURATION, AT(check_interval_us), "6h", CT_SECOND, YEAR },
	{ "first_retry", DURATION, AT(first_retry_us), "5s", 100 * CT_MS, CT_DAY },
	{ "longest_retry", DURATION, AT(longest_retry_us), "15min", 100 * CT_MS, CT_DAY },
	{ "metrics_file", PATH, AT(metrics_file), NULL, 0, 0 },
};

static const struct ct_words keys = CT_WORDS("key", settings);

static int add_gpu(struct ct_selection *selection, const char *text, struct ct_error *error)
{
	size_t ordinal;

	if (ct_name_is(text, "all")) {
		selection->count = 0;
		return 0;
	}
	if (ct_parse_count(text, &ordinal, error) && ct_uuid_check(text, error))
		return ct_fail(error, EX_DATAERR,
			       "'%.60s' does not name a GPU; write all, an ordinal, or a UUID from "
			       "'nvidia-smi -L'",
			       text);
	if (selection->count == CT_MAX_GPUS)
		return ct_fail(error, EX_DATAERR, "too many GPUs, the limit is %d; write all",
			       CT_MAX_GPUS);
	ct_text_copy(selection->names[selection->count++], CT_UUID_BYTES, text);
	return 0;
}

static int add_route(unsigned *routes, const char *text, struct ct_error *error)
{
	int route;

	if (ct_name_is(text, "all"))
		*routes = ALL_ROUTES;
	else if (ct_word_parse(&ct_routes, text, &route, error))
		return EX_DATAERR;
	else
		*routes |= 1U << route;
	return 0;
}

static int allow_strategy(unsigned *barred, const char *text, struct ct_error *error)
{
	int strategy;

	if (ct_name_is(text, "all"))
		*barred = 0;
	else if (ct_word_parse(&ct_strategies, text, &strategy, error))
		return EX_DATAERR;
	else
		*barred &= ~(1U << strategy);
	return 0;
}

static int set_negated(bool *value, const char *text, struct ct_error *error)
{
	int status = ct_parse_bool(text, value, error);

	*value = !*value;
	return status;
}

static int set_quantity(const struct setting *setting, const char *text, uint64_t *value,
			struct ct_error *error)
{
	bool is_size = setting->type == SIZE;
	struct ct_short_text (*format)(uint64_t) = is_size ? ct_size_text : ct_duration_text;

	if ((is_size ? ct_parse_size : ct_parse_duration)(text, value, error))
		return EX_DATAERR;
	if (*value < setting->least || *value > setting->most)
		return ct_fail(error, EX_DATAERR,
			       "'%.60s' is out of range; write a %s from %s to %s", text,
			       setting->key, format(setting->least).text,
			       format(setting->most).text);
	return 0;
}

static int check_format(const char *text, struct ct_error *error)
{
	size_t format;

	if (ct_parse_count(text, &format, error))
		return EX_DATAERR;
	if (format != 1)
		return ct_fail(error, EX_DATAERR,
			       "this copytune reads format 1, not %zu; if the file is for a newer "
			       "copytune, upgrade",
			       format);
	return 0;
}

static int set_path(struct ct_path *path, const char *text, struct ct_error *error)
{
	if ((*text && *text != '/') || strlen(text) >= sizeof(path->text))
		return ct_fail(error, EX_DATAERR,
			       "'%.60s' is not an absolute path; start it with '/'", text);
	snprintf(path->text, sizeof(path->text), "%s", text);
	return 0;
}

static int set(struct ct_config *config, const struct setting *setting, const char *text,
	       struct ct_error *error)
{
	void *field = (char *)config + setting->offset;
	struct ct_override *override = field;

	switch (setting->type) {
	case FORMAT:
		return check_format(text, error);
	case GPUS:
		return add_gpu(field, text, error);
	case ROUTES:
		return add_route(field, text, error);
	case STRATEGIES:
		return allow_strategy(field, text, error);
	case AGE:
		*(uint64_t *)field = 0;
		return ct_name_is(text, "never") ? 0 : set_quantity(setting, text, field, error);
	case DURATION:
	case SIZE:
		return set_quantity(setting, text, field, error);
	case SWITCH:
		return ct_parse_bool(text, field, error);
	case NEGATED_SWITCH:
		return set_negated(field, text, error);
	case GOAL:
		return ct_word_parse(&ct_goals, text, field, error);
	case THRESHOLD:
		override->is_set = true;
		return ct_parse_threshold(text, &override->bytes, error);
	case PATH:
		return set_path(field, text, error);
	case GPU_THRESHOLDS:
		break;
	}
	return ct_fail(error, EX_DATAERR, "'%s' can be set only in the file", setting->key);
}

static bool is_list(const struct setting *setting)
{
	return setting->type == GPUS || setting->type == ROUTES || setting->type == STRATEGIES;
}

/* A list may also be one line with commas or spaces between its items. */
static int set_items(struct ct_config *config, const struct setting *setting, const char *text,
		     struct ct_error *error)
{
	int status;

	if (!is_list(setting))
		return set(config, setting, text, error);
	text = ct_skip_blanks(text);
	do {
		size_t length = strcspn(text, ", ");
		char item[CT_UUID_BYTES];

		ct_text_copy(item, CT_MIN(length + 1, sizeof(item)), text);
		status = set(config, setting, item, error);
		text += length + strspn(text + length, ", ");
	} while (*text && !status);
	return status;
}

int ct_config_set(struct ct_config *config, const char *key, const char *text,
		  struct ct_error *error)
{
	return set_items(config, &settings[ct_word_find(&keys, key)], text, error);
}

static int read_value(const struct ct_input *input, const struct ct_node *node,
		      const struct setting *setting, struct ct_config *config,
		      struct ct_error *error)
{
	int status = ct_node_expect(node, CT_NODE_SCALAR, error);

	if (status == 0)
		status = set_items(config, setting, node->text, error);
	return ct_input_blame(input, node->line, status, error);
}

static int read_values(const struct ct_input *input, const struct ct_node *node,
		       const struct setting *setting, struct ct_config *config,
		       struct ct_error *error)
{
	int status = 0;

	if (node->type != CT_NODE_LIST || !is_list(setting))
		return read_value(input, node, setting, config, error);
	if (!node->children)
		return ct_input_refuse(input, node->line, error,
				       "the list is empty; name at least one, or write all");
	for (const struct ct_node *item = node->children; item && !status; item = item->next)
		status = read_value(input, item, setting, config, error);
	return status;
}

static int read_setting(const struct ct_input *input, const struct ct_node *node,
			struct ct_config *config, struct ct_error *error)
{
	const struct setting *setting;
	int status, key;

	if (ct_word_parse(&keys, node->key, &key, error))
		return ct_input_blame(input, node->line, EX_DATAERR, error);
	setting = &settings[key];
	if (setting->type == GPU_THRESHOLDS)
		return ct_gpu_overrides_parse(input, node, &config->configured, error);
	if (setting->type == ROUTES)
		config->routes = 0;
	if (setting->type == STRATEGIES)
		config->configured.barred = CT_ALL_STRATEGIES;
	status = read_values(input, node, setting, config, error);
	if (status == 0 && (config->configured.barred & CT_BATCH_CALLS) == CT_BATCH_CALLS)
		return ct_input_refuse(input, node->line, error,
				       "programs that make the batch call themselves need a flag "
				       "for it; add batch or overlap");
	return status;
}

void ct_config_init(struct ct_config *config)
{
	struct ct_error unused;

	memset(config, 0, sizeof(*config));
	for (size_t i = 0; i < CT_LENGTH(settings); i++)
		if (settings[i].initial)
			set(config, &settings[i], settings[i].initial, &unused);
}

void ct_config_free(struct ct_config *config)
{
	free(config->configured.gpus);
	ct_config_init(config);
}

int ct_config_parse(const struct ct_input *input, struct ct_config *config, struct ct_error *error)
{
	struct ct_yaml_tree tree;
	int status = ct_yaml_parse(input, &tree, error);

	ct_config_init(config);
	for (const struct ct_node *node = tree.root->children; node && !status; node = node->next)
		status = read_setting(input, node, config, error);
	if (status)
		ct_config_free(config);
	ct_yaml_free(&tree);
	return status;
}

int ct_config_read_text(const char *path, struct ct_input *input, struct ct_error *error)
{
	if (path || access(CT_CONFIG_PATH, F_OK) == 0 || errno != ENOENT)
		return ct_input_read(path ? path : CT_CONFIG_PATH, CT_CONFIG_MAX_BYTES, input,
				     error);
	*input = (struct ct_input){ .name = CT_CONFIG_PATH, .text = strdup("") };
	return input->text ? 0 : ct_fail_memory(error);
}

int ct_config_read(const char *path, struct ct_config *config, struct ct_error *error)
{
	struct ct_input input;
	int status = ct_config_read_text(path, &input, error);

	ct_config_init(config);
	if (status == 0)
		status = ct_config_parse(&input, config, error);
	ct_input_free(&input);
	return status;
}

void ct_config_describe_probe(const struct ct_config *config, struct ct_origin *origin)
{
	char routes[64] = "all", *end = routes;

	ct_for_each_route(route)
		if (config->routes != ALL_ROUTES && config->routes & 1U << route)
			end = stpcpy(stpcpy(end, end == routes ? "" : "+"),
				     ct_word_name(&ct_routes, route));
	snprintf(origin->settings, sizeof(origin->settings),
		 "routes=%.40s time_budget=%.12s device_memory=%.12s pinned_memory=%.12s "
		 "busy_kernel=%.12s busy_block=%.12s",
		 routes, ct_duration_text(config->time_budget_us).text,
		 ct_size_text(config->device_memory_bytes).text,
		 ct_size_text(config->pinned_memory_bytes).text,
		 ct_duration_text(config->busy_kernel_us).text,
		 ct_duration_text(config->busy_block_us).text);
}

bool ct_selection_name_matches(const char *name, int ordinal, const char *uuid)
{
	struct ct_error unused;
	size_t number;

	if (ct_parse_count(name, &number, &unused) == 0)
		return number == (size_t)ordinal;
	return ct_uuid_compare(name, uuid) == 0;
}

bool ct_selection_has(const struct ct_selection *selection, int ordinal, const char *uuid)
{
	for (size_t i = 0; i < selection->count; i++)
		if (ct_selection_name_matches(selection->names[i], ordinal, uuid))
			return true;
	return selection->count == 0;
}
