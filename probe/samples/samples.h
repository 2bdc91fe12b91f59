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
	CT_METRIC_END,
};

/* The column of each metric. */
extern const char *const ct_metric_names[CT_METRIC_END];

struct ct_sample {
	int route, strategy, engine;
	size_t count, bytes;           /* both at least 1 */
	double time_us[CT_METRIC_END]; /* above 0, or NAN where not measured; never for CT_LATENCY
					*/
};

/* One GPU's part of a file. */
struct ct_recording {
	/* From "# gpu:", "# uuid:", "# cuda:", "# driver:", "# cpu:", "# time:", "# method:", "#
	 * settings:". */
	struct ct_origin origin;
	/* What the hardware could copy at most, or 0: "# memory_ceiling_gb_s:", "#
	 * link_ceiling_gb_s:". */
	double memory_ceiling_gb_s, link_ceiling_gb_s;
	/* A bit for each strategy that copied wrongly, and has no samples: "# dropped: kernel". */
	unsigned dropped;
	struct ct_sample *samples;
	size_t count;
};

struct ct_samples {
	struct ct_recording *recordings;
	size_t count;
};

/* On success there is at least one recording, each with a UUID, a CUDA version and enough rows. */
int ct_samples_parse(const struct ct_input *input, struct ct_samples *samples,
		     struct ct_error *error);
int ct_samples_read(const char *path, struct ct_samples *samples, struct ct_error *error);
void ct_samples_free(struct ct_samples *samples);

/* False when out of memory. */
bool ct_recording_add(struct ct_recording *recording, const struct ct_sample *sample);

/* Prints one GPU's part. A file is these, one after another. */
void ct_recording_print(FILE *stream, const struct ct_recording *recording);

static inline double ct_recording_ceiling_gb_s(const struct ct_recording *recording, int route)
{
	return route == COPYTUNE_ROUTE_D2D ? recording->memory_ceiling_gb_s
					   : recording->link_ceiling_gb_s;
}
