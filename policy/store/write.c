/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/store/write.h"

#include <stdlib.h>
#include <yaml.h>

#include "base/format.h"

static const char preamble[] =
	"# How this host copies fastest; see copytune-policy(5).\n"
	"# Under 'preferred', 'best' and 'flag', each row holds from its batch count up to the\n"
	"# next row's, and names the strategy for each range of sizes, or a key to look at.\n"
	"# Under 'staging' are batch sizes, and the threads and chunk that apply from there up.\n"
	"# Under 'host_threads' are sizes, and the threads for that task at each, or 0.\n"
	"# Under 'times' are microseconds for a batch to start, and for each copy of a size.\n"
	"# Under 'strided' and 'host_strided' is the same for the rows of a 2D copy.\n";

/* `failed` stays set after the first failure, so it is checked only at the end. */
struct writer {
	yaml_emitter_t emitter;
	yaml_event_t event;
	bool failed;
};

static void emit(struct writer *writer, int initialised)
{
	if (initialised && writer->failed)
		yaml_event_delete(&writer->event);
	else if (!initialised || !yaml_emitter_emit(&writer->emitter, &writer->event))
		writer->failed = true;
}

static void scalar(struct writer *writer, const char *text, yaml_scalar_style_t style)
{
	emit(writer, yaml_scalar_event_initialize(&writer->event, NULL, NULL, (yaml_char_t *)text,
						  -1, 1, 1, style));
}

/* Left out when the value is empty. */
static void styled_pair(struct writer *writer, const char *key, const char *value,
			yaml_scalar_style_t style)
{
	if (!*value)
		return;
	scalar(writer, key, YAML_PLAIN_SCALAR_STYLE);
	scalar(writer, value, style);
}

static void pair(struct writer *writer, const char *key, const char *value)
{
	styled_pair(writer, key, value, YAML_PLAIN_SCALAR_STYLE);
}

/* Text is quoted, or other readers would take 580.10 for a number. */
static void write_fields(struct writer *writer, const struct ct_words *keys, const void *owner)
{
	const struct ct_field *fields = keys->rows;
	struct ct_short_text room;

	for (int key = 1; key < keys->end; key++)
		styled_pair(writer, fields[key].name, ct_field_text(&fields[key], owner, &room),
			    fields[key].type < CT_FIELD_SWITCH ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
							       : YAML_PLAIN_SCALAR_STYLE);
}

static void begin_list(struct writer *writer, const char *key, yaml_sequence_style_t style)
{
	scalar(writer, key, YAML_PLAIN_SCALAR_STYLE);
	emit(writer, yaml_sequence_start_event_initialize(&writer->event, NULL, NULL, 1, style));
}

static void end_list(struct writer *writer)
{
	emit(writer, yaml_sequence_end_event_initialize(&writer->event));
}

static void begin_mapping(struct writer *writer, const char *key, yaml_mapping_style_t style)
{
	if (key)
		scalar(writer, key, YAML_PLAIN_SCALAR_STYLE);
	emit(writer, yaml_mapping_start_event_initialize(&writer->event, NULL, NULL, 1, style));
}

static void end_mapping(struct writer *writer)
{
	emit(writer, yaml_mapping_end_event_initialize(&writer->event));
}

static void print_row(FILE *stream, int layer, const struct ct_range *row)
{
	for (;; row++) {
		fputs(row->strategy == CT_AS_BELOW ? ct_layer_name(CT_MAX(layer - 1, CT_FLAG_LAYER))
						   : ct_word_name(&ct_strategies, row->strategy),
		      stream);
		if (row->up_to_bytes == SIZE_MAX)
			return;
		fprintf(stream, " <= %s < ", ct_size_text(row->up_to_bytes).text);
	}
}

static void write_row(struct writer *writer, int layer, const struct ct_range *row)
{
	char count[24], *text = NULL;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	if (stream)
		print_row(stream, layer, row);
	snprintf(count, sizeof(count), "%zu", row->from_count);
	if (stream && fclose(stream) == 0 && text)
		pair(writer, count, text);
	else
		writer->failed = true;
	free(text);
}

static void write_ranges(struct writer *writer, const struct ct_entry *entry, int layer)
{
	begin_mapping(writer, ct_layer_name(layer), YAML_BLOCK_MAPPING_STYLE);
	ct_for_each_route(route) {
		bool begun = false;

		ct_for_each_goal(goal) {
			const struct ct_ranges *ranges = &entry->ranges[layer][route][goal];

			if (ranges->count == 0)
				continue;
			if (!begun)
				begin_mapping(writer, ct_word_name(&ct_routes, route),
					      YAML_BLOCK_MAPPING_STYLE);
			begun = true;
			begin_mapping(writer, ct_word_name(&ct_goals, goal),
				      YAML_BLOCK_MAPPING_STYLE);
			for (size_t i = 0; i < ranges->count; i++)
				if (i == 0 || ranges->items[i - 1].up_to_bytes == SIZE_MAX)
					write_row(writer, layer, &ranges->items[i]);
			end_mapping(writer);
		}
		if (begun)
			end_mapping(writer);
	}
	end_mapping(writer);
}

static bool has_times(const struct ct_times by_strategy[CT_STRATEGY_END])
{
	ct_for_each_strategy(strategy)
		if (by_strategy[strategy].knot_count)
			return true;
	return false;
}

/* Left out when none are known. */
static void write_times(struct writer *writer, const struct ct_entry *entry, int form)
{
	unsigned routes = 0;

	ct_for_each_route(route)
		routes |= (unsigned)has_times(entry->times[form][route]) << route;
	if (!routes)
		return;
	begin_mapping(writer, ct_times_key(form), YAML_BLOCK_MAPPING_STYLE);
	ct_for_each_route_in(route, routes) {
		begin_mapping(writer, ct_word_name(&ct_routes, route), YAML_BLOCK_MAPPING_STYLE);
		ct_for_each_strategy(strategy)
			pair(writer, ct_word_name(&ct_strategies, strategy),
			     ct_times_text(&entry->times[form][route][strategy]).text);
		end_mapping(writer);
	}
	end_mapping(writer);
}

/* Left out when the set is empty. */
static void write_strategies(struct writer *writer, const char *key, unsigned set)
{
	if (!set)
		return;
	begin_list(writer, key, YAML_FLOW_SEQUENCE_STYLE);
	ct_for_each_in(strategy, set)
		scalar(writer, ct_word_name(&ct_strategies, strategy), YAML_PLAIN_SCALAR_STYLE);
	end_list(writer);
}

/* Left out when no peak is known, except that `peak_gb_s` is always written. */
static void write_peaks(struct writer *writer, enum ct_entry_key key,
			const double gb_s[CT_ROUTE_END])
{
	bool is_wanted = key == CT_ENTRY_PEAKS;

	ct_for_each_route(route)
		is_wanted |= gb_s[route] > 0;
	if (!is_wanted)
		return;
	begin_mapping(writer, ct_entry_fields[key].name, YAML_FLOW_MAPPING_STYLE);
	ct_for_each_route(route)
		pair(writer, ct_word_name(&ct_routes, route), ct_figure_text(gb_s[route]).text);
	end_mapping(writer);
}

/* `rows` is indexed by the values of `words`. */
static void write_steps(struct writer *writer, enum ct_entry_key key, const struct ct_words *words,
			const struct ct_steps *rows)
{
	begin_mapping(writer, ct_entry_fields[key].name, YAML_BLOCK_MAPPING_STYLE);
	for (int row = 1; row < words->end; row++)
		pair(writer, ct_word_name(words, row), ct_steps_text(&rows[row]).text);
	end_mapping(writer);
}

static void write_entry(struct writer *writer, const struct ct_entry *entry)
{
	begin_mapping(writer, NULL, YAML_BLOCK_MAPPING_STYLE);
	write_fields(writer, &ct_entry_keys, entry);
	write_strategies(writer, "dropped", entry->dropped);

	begin_mapping(writer, "engines", YAML_FLOW_MAPPING_STYLE);
	for (int engine = 1; engine < CT_ENGINE_END; engine++) {
		begin_mapping(writer, ct_word_name(&ct_engines, engine), YAML_FLOW_MAPPING_STYLE);
		write_fields(writer, &ct_engine_keys, &entry->engines[engine]);
		end_mapping(writer);
	}
	end_mapping(writer);
	write_peaks(writer, CT_ENTRY_PEAKS, entry->peak_gb_s);
	write_peaks(writer, CT_ENTRY_BEST_PEAKS, entry->best_gb_s);
	write_peaks(writer, CT_ENTRY_ACCEPTED_PEAKS, entry->accepted_gb_s);
	write_peaks(writer, CT_ENTRY_PREVIOUS_PEAKS, entry->previous_gb_s);

	ct_for_each_timed_form(form)
		write_times(writer, entry, form);
	write_steps(writer, CT_ENTRY_STAGING, &ct_routes, entry->staging);
	if (ct_entry_has_host_threads(entry))
		write_steps(writer, CT_ENTRY_HOST_THREADS, &ct_host_tasks, entry->host_threads);
	for (int layer = CT_LAYER_END - 1; layer > 0; layer--)
		write_ranges(writer, entry, layer);
	end_mapping(writer);
}

static void write_configured(struct writer *writer, const struct ct_configured *configured)
{
	if (!configured->threshold.is_set && !configured->gpu_count && !configured->goal &&
	    !configured->is_disabled && !configured->barred)
		return;
	begin_mapping(writer, "configured", YAML_BLOCK_MAPPING_STYLE);
	if (configured->is_disabled)
		pair(writer, "enabled", "false");
	if (configured->barred)
		write_strategies(writer, "strategies", ~configured->barred);
	if (configured->threshold.is_set)
		pair(writer, "threshold", ct_threshold_text(configured->threshold.bytes).text);
	if (configured->gpu_count) {
		begin_mapping(writer, "gpu_thresholds", YAML_BLOCK_MAPPING_STYLE);
		for (size_t i = 0; i < configured->gpu_count; i++) {
			scalar(writer, configured->gpus[i].uuid, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
			scalar(writer, ct_threshold_text(configured->gpus[i].bytes).text,
			       YAML_PLAIN_SCALAR_STYLE);
		}
		end_mapping(writer);
	}
	if (configured->goal)
		pair(writer, "goal", ct_word_name(&ct_goals, configured->goal));
	end_mapping(writer);
}

/* A GPU with no entry takes the first of its model, so the retired ones come last. */
static void write_values(struct writer *writer, const struct ct_policy *policy)
{
	if (policy->typed.is_set)
		pair(writer, "threshold", ct_threshold_text(policy->typed.bytes).text);
	write_configured(writer, &policy->configured);
	begin_list(writer, "gpus", YAML_BLOCK_SEQUENCE_STYLE);
	for (int is_retired = 0; is_retired <= 1; is_retired++)
		for (size_t i = 0; i < policy->entry_count; i++)
			if ((policy->entries[i].retired_s != 0) == is_retired)
				write_entry(writer, &policy->entries[i]);
	end_list(writer);
}

static void write_policy(struct writer *writer, const struct ct_policy *policy)
{
	char format[8];

	snprintf(format, sizeof(format), "%d", CT_POLICY_FORMAT);
	emit(writer, yaml_stream_start_event_initialize(&writer->event, YAML_UTF8_ENCODING));
	emit(writer, yaml_document_start_event_initialize(&writer->event, NULL, NULL, NULL, 1));
	begin_mapping(writer, NULL, YAML_BLOCK_MAPPING_STYLE);
	pair(writer, "format", format);
	/*
	 * `written_by` and `complete` enclose the values, so that a reader can detect a cut file.
	 */
	styled_pair(writer, "written_by", PACKAGE_STRING, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
	write_values(writer, policy);
	pair(writer, "complete", "true");
	end_mapping(writer);
	emit(writer, yaml_document_end_event_initialize(&writer->event, 1));
	emit(writer, yaml_stream_end_event_initialize(&writer->event));
}

char *ct_policy_text(const struct ct_policy *policy)
{
	struct writer writer = { .failed = true };
	char *text = NULL;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	if (!stream)
		return NULL;
	if (yaml_emitter_initialize(&writer.emitter)) {
		writer.failed = fputs(preamble, stream) < 0;
		yaml_emitter_set_output_file(&writer.emitter, stream);
		yaml_emitter_set_unicode(&writer.emitter, 1);
		yaml_emitter_set_width(&writer.emitter, -1);
		write_policy(&writer, policy);
		yaml_emitter_delete(&writer.emitter);
	}
	if (fclose(stream) != 0 || writer.failed) {
		free(text);
		return NULL;
	}
	return text;
}
