/* SPDX-License-Identifier: Apache-2.0 */
/* Measurements, and the CSV file that records them; see copytune-samples(5). */
#pragma once

#include <stdio.h>

#include "policy/policy.h"

#define CT_SAMPLES_MAX_BYTES (128 * CT_MIB)
#define CT_SAMPLES_MAX_LINES 2000000

enum ct_metric {
	CT_LATENCY,   /* latency_us: from the call until the stream is idle */
	CT_SUBMIT,    /* submit_us: the call alone */
	CT_PIPELINED, /* pipelined_us: for each batch, back to back */
	CT_DEVICE,    /* device_us: between events behind a gate kernel */
	CT_BUSY,      /* busy_us: latency beside the compute load */
	CT_LOST,      /* lost_us: by how much it delays the load */
	CT_CACHED,    /* cached_us: latency with the pageable side in the CPU's cache */
	CT_METRIC_END,
};

enum ct_column {
	CT_COLUMN_ROUTE = 1,
	CT_COLUMN_COUNT,
	CT_COLUMN_BYTES,
	CT_COLUMN_STRATEGY,
	CT_COLUMN_ENGINE,
	CT_COLUMN_METRICS, /* one for each enum ct_metric */
	CT_COLUMN_END = CT_COLUMN_METRICS + CT_METRIC_END,
};

/* The columns, and the keys of the "# key: value" notes. The notes' rows are struct ct_field. */
extern const struct ct_words ct_columns, ct_notes;

#define ct_metric_name(metric) ct_word_name(&ct_columns, CT_COLUMN_METRICS + (metric))

struct ct_sample {
	int route, strategy, engine;
	size_t count, bytes;           /* both at least 1 */
	double time_us[CT_METRIC_END]; /* above 0, or NAN if not measured; CT_LATENCY always is */
};

/* One GPU's part of a file. */
struct ct_recording {
	struct ct_origin origin;
	double kernel_load_us; /* see struct ct_entry */
	size_t link_blocks, unaligned_from_bytes;
	char plain_gb_s[CT_RATES_TEXT_BYTES];
	struct ct_times strided[CT_TIMED_FORM_END - 1][CT_ROUTE_END][CT_STRATEGY_END];
	struct ct_steps staging[CT_ROUTE_END];
	struct ct_steps host_threads[CT_HOST_TASK_END];
	unsigned dropped; /* the strategies that copied wrongly, as bits; their samples are void */
	struct ct_sample *samples;
	size_t count;
};

#define ct_strided_times(recording, form) ((recording)->strided[(form)-COPYTUNE_FORM_STRIDED])

struct ct_samples {
	struct ct_recording *recordings;
	size_t count;
};

/*
 * Both add to `samples`, in which a second recording of a GPU and CUDA version becomes repeats of
 * the first. Each has a UUID, a CUDA version and enough rows. On failure `samples` is left empty.
 */
int ct_samples_parse(const struct ct_input *input, struct ct_samples *samples,
		     struct ct_error *error);
int ct_samples_read(const char *path, struct ct_samples *samples, struct ct_error *error);

/* The recording of this GPU and CUDA version, or NULL. */
struct ct_recording *ct_samples_find(const struct ct_samples *samples, const struct ct_gpu *gpu);
void ct_samples_free(struct ct_samples *samples);

/* False when out of memory. */
bool ct_recording_add(struct ct_recording *recording, const struct ct_sample *sample);

/* Prints one GPU's part. A file is these, one after another. */
void ct_recording_print(FILE *stream, const struct ct_recording *recording);
