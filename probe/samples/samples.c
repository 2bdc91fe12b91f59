/* SPDX-License-Identifier: Apache-2.0 */
/* Samples in memory, and as written. read.c reads them. */
#include "probe/samples/samples.h"

#include <math.h>
#include <string.h>

#include "base/array.h"

static const char *const column_names[CT_COLUMN_END] = {
	NULL,        "route",        "count",     "bytes",   "strategy", "engine",    "latency_us",
	"submit_us", "pipelined_us", "device_us", "busy_us", "lost_us",  "cached_us",
};

static const struct ct_field note_fields[] = {
	{ 0 },
	CT_ORIGIN_FIELDS(ct_recording, "gpu"),
	CT_FIELD("kernel_load_us", FIGURE, ct_recording, kernel_load_us),
	CT_FIELD("link_blocks", COUNT, ct_recording, link_blocks),
	CT_FIELD("unaligned_from_bytes", COUNT, ct_recording, unaligned_from_bytes),
	CT_FIELD("plain_gb_s", TEXT, ct_recording, plain_gb_s),
	{ .name = "strided" },
	{ .name = "host_strided" },
	{ .name = "staging" },
	{ .name = "host_threads" },
	{ .name = "dropped" },
};

const struct ct_words ct_columns = CT_WORDS("column", column_names);
const struct ct_words ct_notes = CT_WORDS("key", note_fields);

struct ct_recording *ct_samples_find(const struct ct_samples *samples, const struct ct_gpu *gpu)
{
	for (size_t i = 0; i < samples->count; i++)
		if (ct_gpu_compare(&samples->recordings[i].origin.gpu, gpu) == 0)
			return &samples->recordings[i];
	return NULL;
}

void ct_samples_free(struct ct_samples *samples)
{
	for (size_t i = 0; i < samples->count; i++)
		free(samples->recordings[i].samples);
	free(samples->recordings);
	*samples = (struct ct_samples){ 0 };
}

bool ct_recording_add(struct ct_recording *recording, const struct ct_sample *sample)
{
	struct ct_sample *grown =
		ct_array_grow(recording->samples, recording->count, sizeof(*grown));

	if (!grown)
		return false;
	recording->samples = grown;
	grown[recording->count++] = *sample;
	return true;
}

static void print_sample(FILE *stream, const struct ct_sample *sample)
{
	fprintf(stream, "%s,%zu,%zu,%s,%s", ct_word_name(&ct_routes, sample->route), sample->count,
		sample->bytes, ct_word_name(&ct_strategies, sample->strategy),
		sample->engine ? ct_word_name(&ct_engines, sample->engine) : "");
	for (int metric = 0; metric < CT_METRIC_END; metric++) {
		fputc(',', stream);
		if (!isnan(sample->time_us[metric]))
			fprintf(stream, "%.2f", fmax(sample->time_us[metric], 0.01));
	}
	fputc('\n', stream);
}

static void print_strided(FILE *stream, const struct ct_recording *recording, int form, int route)
{
	ct_for_each_strategy(strategy) {
		const struct ct_times *times = &ct_strided_times(recording, form)[route][strategy];

		if (times->knot_count)
			fprintf(stream, "# %s: %s: %s: %s\n", ct_times_key(form),
				ct_word_name(&ct_routes, route),
				ct_word_name(&ct_strategies, strategy), ct_times_text(times).text);
	}
}

/* `rows` is indexed by the values of `words`. */
static void print_steps(FILE *stream, const char *key, const struct ct_words *words,
			const struct ct_steps *rows)
{
	for (int row = 1; row < words->end; row++)
		if (rows[row].step_count)
			fprintf(stream, "# %s: %s: %s\n", key, ct_word_name(words, row),
				ct_steps_text(&rows[row]).text);
}

void ct_recording_print(FILE *stream, const struct ct_recording *recording)
{
	/* This note starts a GPU's part, so it comes first, and is there even if empty. */
	fprintf(stream, "# gpu: %s\n", recording->origin.gpu.name);
	for (int note = 1; note < ct_notes.end; note++) {
		struct ct_short_text room;
		const char *value = ct_field_text(&note_fields[note], recording, &room);

		if (*value && strcmp(note_fields[note].name, "gpu") != 0)
			fprintf(stream, "# %s: %s\n", note_fields[note].name, value);
	}
	print_steps(stream, "staging", &ct_routes, recording->staging);
	print_steps(stream, "host_threads", &ct_host_tasks, recording->host_threads);
	ct_for_each_strided_form(form)
		ct_for_each_route(route)
			print_strided(stream, recording, form, route);
	ct_for_each_in(strategy, recording->dropped)
		fprintf(stream, "# dropped: %s\n", ct_word_name(&ct_strategies, strategy));
	for (int column = 1; column < CT_COLUMN_END; column++)
		fprintf(stream, "%s%c", column_names[column],
			column + 1 < CT_COLUMN_END ? ',' : '\n');
	for (size_t i = 0; i < recording->count; i++)
		if (!(recording->dropped & 1U << recording->samples[i].strategy))
			print_sample(stream, &recording->samples[i]);
}
