#include "policy/store/write.h"

#include <stdlib.h>
#include <yaml.h>

#include "base/format.h"

static const char preamble[] =
	"# How this host copies fastest; see copytune-policy(5).\n"
	"# Under 'best' and 'flag', each row holds from its batch count up to the next row's,\n"
	"# and names the strategy for each range of sizes. In 'best', flag means: see 'flag'.\n";

/* A failure sticks, so that it need be checked only at the end. */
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

static void pair(struct writer *writer, const char *key, const char *value)
{
	scalar(writer, key, YAML_PLAIN_SCALAR_STYLE);
	scalar(writer, value, YAML_PLAIN_SCALAR_STYLE);
}

/* Quoted, or other readers would take 580.10 for a number. Left out when empty. */
static void string(struct writer *writer, const char *key, const char *value)
{
	if (!*value)
		return;
	scalar(writer, key, YAML_PLAIN_SCALAR_STYLE);
	scalar(writer, value, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

/* Left out when not known. */
static void figure(struct writer *writer, const char *key, double value)
{
	char text[32];

	if (!(value >= 0.05 && value < 1e12))
		return;
	snprintf(text, sizeof(text), "%.1f", value);
	pair(writer, key, text);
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

void ct_row_print(FILE *stream, const struct ct_range *row)
{
	for (;; row++) {
		fputs(row->strategy == CT_BY_FLAG ? "flag"
						  : ct_word_name(&ct_strategies, row->strategy),
		      stream);
		if (row->up_to_bytes == SIZE_MAX)
			return;
		fprintf(stream, " <= %s < ", ct_size_text(row->up_to_bytes).text);
	}
}

static void write_row(struct writer *writer, const struct ct_range *row)
{
	char count[24], *text = NULL;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	if (stream)
		ct_row_print(stream, row);
	snprintf(count, sizeof(count), "%zu", row->from_count);
	if (stream && fclose(stream) == 0 && text)
		pair(writer, count, text);
	else
		writer->failed = true;
	free(text);
}

static void write_ranges(struct writer *writer, const char *key,
			 const struct ct_ranges by_route[CT_ROUTE_END][CT_GOAL_END])
{
	begin_mapping(writer, key, YAML_BLOCK_MAPPING_STYLE);
	ct_for_each_route(route) {
		bool begun = false;

		ct_for_each_goal(goal) {
			const struct ct_ranges *ranges = &by_route[route][goal];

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
					write_row(writer, &ranges->items[i]);
			end_mapping(writer);
		}
		if (begun)
			end_mapping(writer);
	}
	end_mapping(writer);
}

static void write_entry(struct writer *writer, const struct ct_entry *entry)
{
	const struct ct_origin *origin = &entry->origin;

	begin_mapping(writer, NULL, YAML_BLOCK_MAPPING_STYLE);
	string(writer, "uuid", origin->gpu.uuid);
	string(writer, "name", origin->gpu.name);
	string(writer, "cuda", ct_cuda_text(origin->gpu.cuda).text);
	string(writer, "driver", origin->gpu.driver);
	string(writer, "cpu", origin->gpu.cpu);
	if (origin->time_s)
		string(writer, "time", ct_time_text(origin->time_s).text);
	string(writer, "method", origin->method);
	string(writer, "settings", origin->settings);
	pair(writer, "flag_works", entry->flag_works ? "true" : "false");
	pair(writer, "threshold", ct_threshold_text(entry->threshold).text);

	begin_mapping(writer, "engines", YAML_FLOW_MAPPING_STYLE);
	for (int engine = 1; engine < CT_ENGINE_END; engine++) {
		begin_mapping(writer, ct_word_name(&ct_engines, engine), YAML_FLOW_MAPPING_STYLE);
		figure(writer, "latency_us", entry->engines[engine].latency_us);
		figure(writer, "gb_s", entry->engines[engine].gb_s);
		end_mapping(writer);
	}
	end_mapping(writer);
	begin_mapping(writer, "peak_gb_s", YAML_FLOW_MAPPING_STYLE);
	ct_for_each_route(route)
		figure(writer, ct_word_name(&ct_routes, route), entry->peak_gb_s[route]);
	end_mapping(writer);

	write_ranges(writer, "best", entry->best);
	write_ranges(writer, "flag", entry->flag);
	end_mapping(writer);
}

static void write_configured(struct writer *writer, const struct ct_configured *configured)
{
	if (!configured->threshold.is_set && !configured->gpu_count && !configured->goal)
		return;
	begin_mapping(writer, "configured", YAML_BLOCK_MAPPING_STYLE);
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

static void write_policy(struct writer *writer, const struct ct_policy *policy)
{
	char format[8];

	snprintf(format, sizeof(format), "%d", CT_POLICY_FORMAT);
	emit(writer, yaml_stream_start_event_initialize(&writer->event, YAML_UTF8_ENCODING));
	emit(writer, yaml_document_start_event_initialize(&writer->event, NULL, NULL, NULL, 1));
	begin_mapping(writer, NULL, YAML_BLOCK_MAPPING_STYLE);
	pair(writer, "format", format);
	/* With `complete`, this brackets the values: the reader tells a cut file by it. */
	string(writer, "written_by", PACKAGE_STRING);
	if (policy->typed.is_set)
		pair(writer, "threshold", ct_threshold_text(policy->typed.bytes).text);
	write_configured(writer, &policy->configured);

	scalar(writer, "gpus", YAML_PLAIN_SCALAR_STYLE);
	emit(writer, yaml_sequence_start_event_initialize(&writer->event, NULL, NULL, 1,
							  YAML_BLOCK_SEQUENCE_STYLE));
	for (size_t i = 0; i < policy->entry_count; i++)
		write_entry(writer, &policy->entries[i]);
	emit(writer, yaml_sequence_end_event_initialize(&writer->event));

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
		writer.failed = fputs(preamble, stream) == EOF;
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
