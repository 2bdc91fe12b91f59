/* SPDX-License-Identifier: Apache-2.0 */
/* What differs between two entries but for their ranges, and between what people have set. */
#include <stdio.h>

#include "base/format.h"
#include "cli/diff/changes.h"
#include "cli/phrase.h"
#include "policy/store/health.h"
#include "probe/fit/renew.h"

/* Rates are steady. The cost of starting a copy drifts, and times hold that too. */
#define RATE_RATIO 1.1
#define TIME_RATIO 1.25

/* Times are compared on batches of so many small and large copies, or the same bytes in rows. */
#define TIMED_COUNT 64
#define TIMED_ROWS 16384
static const size_t timed_sizes[] = { 4 * CT_KIB, CT_MIB };

static struct ct_short_text figure_text(double value, const char *unit)
{
	return value > 0 ? ct_amount_phrase(value, unit) : (struct ct_short_text){ "" };
}

static void set_route(struct ct_change *change, int route)
{
	if (change)
		change->route = route;
}

static void compare_peaks(const struct ct_entry *before, const struct ct_entry *now,
			  struct ct_changes *changes)
{
	ct_for_each_route(route)
		if (ct_is_apart(before->peak_gb_s[route], now->peak_gb_s[route], RATE_RATIO))
			set_route(ct_changes_add(changes, CT_CHANGED_PEAKS,
						 figure_text(before->peak_gb_s[route], "GB/s").text,
						 figure_text(now->peak_gb_s[route], "GB/s").text,
						 "the peak of %s", ct_word_name(&ct_routes, route)),
				  route);
}

static void compare_engine(const struct ct_engine_figures *before,
			   const struct ct_engine_figures *now, int engine,
			   struct ct_changes *changes)
{
	if (ct_is_apart(before->gb_s, now->gb_s, RATE_RATIO))
		ct_changes_add(changes, CT_CHANGED_ENGINES, figure_text(before->gb_s, "GB/s").text,
			       figure_text(now->gb_s, "GB/s").text, "the rate of %s",
			       ct_engine_phrase(engine));
	if (ct_is_apart(before->latency_us, now->latency_us, TIME_RATIO))
		ct_changes_add(changes, CT_CHANGED_ENGINES,
			       figure_text(before->latency_us, "us").text,
			       figure_text(now->latency_us, "us").text, "the latency of %s",
			       ct_engine_phrase(engine));
}

static void compare_times(const struct ct_entry *before, const struct ct_entry *now, int form,
			  int route, int strategy, struct ct_changes *changes)
{
	static const char *const what[CT_TIMED_FORM_END] = { "copies", "strided rows",
							     "host-strided rows" };
	size_t count = form == COPYTUNE_FORM_BATCH ? TIMED_COUNT : TIMED_ROWS;

	for (size_t i = 0; i < CT_LENGTH(timed_sizes); i++) {
		size_t bytes = timed_sizes[i] / (count / TIMED_COUNT);
		double before_us = ct_times_us(&before->times[form][route][strategy], count, bytes);
		double now_us = ct_times_us(&now->times[form][route][strategy], count, bytes);

		if (!ct_is_apart(before_us, now_us, TIME_RATIO))
			continue;
		set_route(ct_changes_add(changes, CT_CHANGED_TIMES,
					 figure_text(before_us, "us").text,
					 figure_text(now_us, "us").text, "%s, %zu %s of %s by %s",
					 ct_word_name(&ct_routes, route), count, what[form],
					 ct_bytes_phrase(bytes).text,
					 ct_word_name(&ct_strategies, strategy)),
			  route);
		return;
	}
}

/* What only one of them records is no change. */
static void compare_fact(const char *what, enum ct_change_topic topic, const char *before,
			 const char *now, struct ct_changes *changes)
{
	if (*before && *now)
		ct_changes_add(changes, topic, before, now, "%s", what);
}

static void compare_origins(const struct ct_origin *before, const struct ct_origin *now,
			    struct ct_changes *changes)
{
	const enum ct_change_topic topic = CT_CHANGED_PLATFORM;

	compare_fact("the host", topic, before->host, now->host, changes);
	if (ct_uuid_compare(before->gpu.uuid, now->gpu.uuid) != 0)
		compare_fact("the GPU", topic, before->gpu.uuid, now->gpu.uuid, changes);
	compare_fact("the GPU's name", topic, before->gpu.name, now->gpu.name, changes);
	compare_fact("the CUDA version", topic, ct_cuda_text(before->gpu.cuda).text,
		     ct_cuda_text(now->gpu.cuda).text, changes);
	compare_fact("the kernel driver", topic, before->gpu.driver, now->gpu.driver, changes);
	compare_fact("the CPU", topic, before->gpu.cpu, now->gpu.cpu, changes);
	compare_fact("the link", topic, ct_link_phrase(before).text, ct_link_phrase(now).text,
		     changes);
	compare_fact("the probe's settings", CT_CHANGED_SETTINGS, before->settings, now->settings,
		     changes);
}

static const char *use_text(const struct ct_entry *entry)
{
	return entry->missing_s ? "its GPU is missing" : entry->retired_s ? "retired" : "in use";
}

void ct_compare_entries(const struct ct_entry *before, const struct ct_entry *now,
			struct ct_changes *changes)
{
	ct_changes_add(changes, CT_CHANGED_THRESHOLD, ct_threshold_text(before->threshold).text,
		       ct_threshold_text(now->threshold).text, "the threshold");
	compare_peaks(before, now, changes);
	compare_origins(&before->origin, &now->origin, changes);
	ct_changes_add(changes, CT_CHANGED_STRATEGIES,
		       before->flag_works ? "picks the engine" : "of no effect",
		       now->flag_works ? "picks the engine" : "of no effect", "the flag");
	ct_changes_add(
		changes, CT_CHANGED_STRATEGIES, ct_set_phrase(&ct_strategies, before->dropped).text,
		ct_set_phrase(&ct_strategies, now->dropped).text, "dropped for copying wrongly");
	ct_changes_add(changes, CT_CHANGED_HEALTH,
		       ct_set_phrase(&ct_routes, ct_health_unwell_routes(before)).text,
		       ct_set_phrase(&ct_routes, ct_health_unwell_routes(now)).text, "unwell on");
	ct_changes_add(changes, CT_CHANGED_PLATFORM, use_text(before), use_text(now), "the entry");
	for (int engine = 1; engine < CT_ENGINE_END; engine++)
		compare_engine(&before->engines[engine], &now->engines[engine], engine, changes);
	ct_for_each_route(route) {
		set_route(ct_changes_add(changes, CT_CHANGED_STAGING,
					 ct_steps_text(&before->staging[route]).text,
					 ct_steps_text(&now->staging[route]).text,
					 "the staging of %s", ct_word_name(&ct_routes, route)),
			  route);
		ct_for_each_timed_form(form)
			ct_for_each_strategy(strategy)
				compare_times(before, now, form, route, strategy, changes);
	}
	for (int task = 1; task < CT_HOST_TASK_END; task++)
		ct_changes_add(changes, CT_CHANGED_HOST_THREADS,
			       ct_steps_text(&before->host_threads[task]).text,
			       ct_steps_text(&now->host_threads[task]).text, "the threads for '%s'",
			       ct_word_name(&ct_host_tasks, task));
	ct_compare_ranges(before, now, changes);
}

static struct ct_short_text override_text(struct ct_override override)
{
	return override.is_set ? ct_threshold_text(override.bytes) : (struct ct_short_text){ "" };
}

/* Both lists are in the order of their UUIDs. */
static void compare_gpu_thresholds(const struct ct_configured *before,
				   const struct ct_configured *now, struct ct_changes *changes)
{
	for (size_t i = 0, j = 0; i < before->gpu_count || j < now->gpu_count;) {
		int order = i == before->gpu_count ? 1
			    : j == now->gpu_count
				    ? -1
				    : ct_uuid_compare(before->gpus[i].uuid, now->gpus[j].uuid);
		const char *uuid = order <= 0 ? before->gpus[i].uuid : now->gpus[j].uuid;
		struct ct_override old = { order <= 0, order <= 0 ? before->gpus[i++].bytes : 0 };
		struct ct_override new = { order >= 0, order >= 0 ? now->gpus[j++].bytes : 0 };

		ct_changes_add(changes, CT_CHANGED_SETTINGS, override_text(old).text,
			       override_text(new).text, "the threshold configured for %s", uuid);
	}
}

static const char *goal_text(int goal)
{
	return goal ? ct_word_name(&ct_goals, goal) : "";
}

void ct_compare_settings(const struct ct_policy *before, const struct ct_policy *now,
			 struct ct_changes *changes)
{
	const struct ct_configured *old = &before->configured, *new = &now->configured;
	const enum ct_change_topic topic = CT_CHANGED_SETTINGS;

	ct_changes_add(changes, topic, old->is_disabled ? "false" : "true",
		       new->is_disabled ? "false" : "true", "enabled");
	ct_changes_add(changes, topic, ct_allowed_phrase(old).text, ct_allowed_phrase(new).text,
		       "the strategies allowed");
	ct_changes_add(changes, topic, goal_text(old->goal), goal_text(new->goal), "the goal");
	ct_changes_add(changes, topic, override_text(before->typed).text,
		       override_text(now->typed).text, "the typed threshold");
	ct_changes_add(changes, topic, override_text(old->threshold).text,
		       override_text(new->threshold).text, "the configured threshold");
	compare_gpu_thresholds(old, new, changes);
}
