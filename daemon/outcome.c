/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/outcome.h"

#include <stdio.h>
#include <string.h>

#include "base/format.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/yaml_tree.h"
#include "policy/store/rollback.h"

/* "" for what is missing or null. */
static const char *field(const struct ct_node *object, const char *key)
{
	const struct ct_node *node = ct_node_get(object, key);

	return node && strcmp(node->text, "null") != 0 ? node->text : "";
}

static bool is_held(const struct ct_node *gpu)
{
	return ct_name_is(field(gpu, "outcome"), "held");
}

static bool is_served(const struct ct_node *gpu)
{
	return ct_name_is(field(gpu, "outcome"), "measured") ||
	       ct_name_is(field(gpu, "outcome"), "current") || is_held(gpu);
}

static const struct ct_node *first_in(const struct ct_node *answer, const char *key)
{
	const struct ct_node *list = ct_node_get(answer, key);

	return list ? list->children : NULL;
}

/* "GPU 5 (0000:41:00.0)". A missing GPU has no ordinal. */
static struct ct_short_text label(const struct ct_node *gpu)
{
	const char *ordinal = field(gpu, "ordinal"), *pci = field(gpu, "pci");
	struct ct_short_text text;

	if (*ordinal && *pci)
		snprintf(text.text, sizeof(text.text), "GPU %s (%s)", ordinal, pci);
	else
		snprintf(text.text, sizeof(text.text), "GPU %s%s", ordinal, pci);
	return text;
}

static void report_faults(const struct ct_node *gpu, struct ct_topic *topic)
{
	for (const struct ct_node *fault = first_in(gpu, "faults"); fault; fault = fault->next)
		ct_say_once(topic, LOG_WARNING, "%s is unwell: %s", label(gpu).text,
			    field(fault, "message"));
}

static void report_gpu(const struct ct_node *gpu, struct ct_topic *topic)
{
	struct ct_error unused;
	size_t threshold;

	if (!is_served(gpu))
		ct_say_once(topic, LOG_WARNING, "%s: %s: %s", label(gpu).text,
			    field(gpu, "outcome"), field(gpu, "message"));
	else if (ct_name_is(field(gpu, "outcome"), "measured") &&
		 ct_parse_threshold(field(gpu, "threshold_bytes"), &threshold, &unused) == 0)
		ct_say(LOG_NOTICE, "%s, %s: measured, threshold %s; it was stale: %s",
		       label(gpu).text, field(gpu, "name"), ct_threshold_text(threshold).text,
		       field(gpu, "message"));
	report_faults(gpu, topic);
}

/* What needs a person's care comes first, where a status that is cut short still shows it. */
static void add_health(const struct ct_node *answer, struct ct_error *summary)
{
	static const char *const lists[] = { "missing", "gpus" };
	const struct ct_node *first = NULL;
	unsigned unwell = 0;

	for (size_t i = 0; i < CT_LENGTH(lists); i++)
		for (const struct ct_node *gpu = first_in(answer, lists[i]); gpu; gpu = gpu->next)
			if (first_in(gpu, "faults") && unwell++ == 0)
				first = gpu;
	if (ct_name_is(field(answer, "enabled"), "false"))
		ct_error_prefix(summary, "switched off, so clients get the fixed rule; ");
	if (first)
		ct_error_prefix(summary, "%u GPU%s unwell (%s: %s); ", unwell,
				unwell == 1 ? " is" : "s are", label(first).text,
				field(first_in(first, "faults"), "message"));
}

static void summarise(const struct ct_child_result *result, const struct ct_node *answer,
		      struct ct_error *summary)
{
	const struct ct_node *waiting = NULL;
	unsigned served = 0, held = 0, total = 0;

	for (const struct ct_node *gpu = first_in(answer, "gpus"); gpu; gpu = gpu->next) {
		total++;
		served += is_served(gpu);
		held += is_held(gpu);
		if (!waiting && !is_served(gpu))
			waiting = gpu;
	}
	if (*result->why.message)
		ct_error_set(summary, "the probe %s", result->why.message);
	else if (*field(answer, "error"))
		ct_error_set(summary, "%s", field(answer, "error"));
	else if (waiting)
		ct_error_set(summary, "the policy is current for %u of %u GPUs; %s: %s", served,
			     total, label(waiting).text, field(waiting, "message"));
	else if (result->status)
		ct_error_set(summary, "the probe failed with status %d", result->status);
	else if (held)
		ct_error_set(summary, "the policy is " CT_HELD);
	else
		ct_error_set(summary, "the policy is current for %u GPU%s", served,
			     served == 1 ? "" : "s");
}

static int priority_of(const struct ct_child_result *result)
{
	if (result->status == 0)
		return LOG_INFO;
	if (*result->why.message) /* killed, or never started */
		return LOG_ERR;
	return result->status == EX_TEMPFAIL || result->status == EX_UNAVAILABLE ? LOG_WARNING
										 : LOG_ERR;
}

bool ct_outcome_report(const struct ct_child_result *result, struct ct_topic *topic,
		       struct ct_error *summary)
{
	static const struct ct_node nothing = { .type = CT_NODE_MAPPING, .text = "" };
	const struct ct_node *answer = &nothing;
	struct ct_yaml_tree tree = { 0 };
	struct ct_error unused;
	bool has_gpus;

	if (result->out.text && ct_yaml_parse(&result->out, &tree, &unused) == 0)
		answer = tree.root;
	/* A probe that gave no answer may have left last words. */
	if (!answer->children && result->said.length)
		ct_say_once(topic, LOG_NOTICE, "%.*s", (int)strcspn(result->said.text, "\n"),
			    result->said.text);
	for (const struct ct_node *line = first_in(answer, "warnings"); line; line = line->next)
		ct_say_once(topic, LOG_NOTICE, "%s", line->text);
	for (const struct ct_node *gpu = first_in(answer, "gpus"); gpu; gpu = gpu->next)
		report_gpu(gpu, topic);
	for (const struct ct_node *gpu = first_in(answer, "missing"); gpu; gpu = gpu->next)
		report_faults(gpu, topic);
	summarise(result, answer, summary);
	ct_say_once(topic, priority_of(result), "%s", summary->message);
	ct_topic_end_round(topic);
	add_health(answer, summary);
	has_gpus = first_in(answer, "gpus");
	ct_yaml_free(&tree);
	return has_gpus;
}
