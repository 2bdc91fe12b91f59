/* Samples in memory, and as written. samples_read.c reads them. */
#include "probe/samples/samples.h"

#include <math.h>

#include "base/array.h"
#include "base/format.h"

const char *const ct_metric_names[CT_METRIC_END] = {
	[CT_LATENCY] = "latency_us", [CT_SUBMIT] = "submit_us", [CT_PIPELINED] = "pipelined_us",
	[CT_DEVICE] = "device_us",   [CT_BUSY] = "busy_us",
};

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

static void print_note(FILE *stream, const char *key, const char *value)
{
	if (*value)
		fprintf(stream, "# %s: %s\n", key, value);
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

void ct_recording_print(FILE *stream, const struct ct_recording *recording)
{
	const struct ct_origin *origin = &recording->origin;

	fprintf(stream, "# gpu: %s\n", origin->gpu.name);
	print_note(stream, "uuid", origin->gpu.uuid);
	print_note(stream, "cuda", ct_cuda_text(origin->gpu.cuda).text);
	print_note(stream, "driver", origin->gpu.driver);
	print_note(stream, "cpu", origin->gpu.cpu);
	if (origin->time_s)
		print_note(stream, "time", ct_time_text(origin->time_s).text);
	print_note(stream, "method", origin->method);
	print_note(stream, "settings", origin->settings);
	if (recording->memory_ceiling_gb_s > 0)
		fprintf(stream, "# memory_ceiling_gb_s: %.1f\n", recording->memory_ceiling_gb_s);
	if (recording->link_ceiling_gb_s > 0)
		fprintf(stream, "# link_ceiling_gb_s: %.1f\n", recording->link_ceiling_gb_s);
	ct_for_each_strategy(strategy)
		if (recording->dropped & 1U << strategy)
			print_note(stream, "dropped", ct_word_name(&ct_strategies, strategy));

	fputs("route,count,bytes,strategy,engine", stream);
	for (int metric = 0; metric < CT_METRIC_END; metric++)
		fprintf(stream, ",%s", ct_metric_names[metric]);
	fputc('\n', stream);
	for (size_t i = 0; i < recording->count; i++)
		print_sample(stream, &recording->samples[i]);
}
