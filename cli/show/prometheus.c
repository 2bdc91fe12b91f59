/* SPDX-License-Identifier: Apache-2.0 */
/* copytune show --format prometheus: the text exposition format, in base units. */
#include <math.h>
#include <stdio.h>

#include "base/format.h"
#include "base/quantity.h"
#include "cli/entry.h"
#include "cli/json.h"
#include "cli/show/show.h"
#include "policy/store/health.h"

/* Each has a series for each subject, or for each subject and each word of a vocabulary. */
enum gauge {
	PRESENT,
	THRESHOLD,
	SOURCE,
	STALE,
	FLAG_WORKS,
	TIME,
	PEAK,
	ENGINE_RATE,
	ENGINE_LATENCY,
	APPLIES,
	UNWELL,
	BEST,
	CEILING,
	LINK_GENERATION,
	LINK_WIDTH,
	DROPPED,
};

static const struct family {
	const char *name, *help;
	const struct ct_words *words; /* or NULL */
} families[] = {
	[PRESENT] = { "gpu_present", "Whether the GPU is here, under this CUDA version.", NULL },
	[THRESHOLD] = { "threshold_bytes",
			"The largest single d2d copy that carries the overlap flag.", NULL },
	[SOURCE] = { "threshold_source", "Whether the threshold comes from this source.",
		     &ct_sources },
	[STALE] = { "stale", "Whether the GPU should be measured again.", NULL },
	[FLAG_WORKS] = { "flag_works", "Whether the overlap flag picks the engine.", NULL },
	[TIME] = { "entry_timestamp_seconds", "When the entry was measured.", NULL },
	[PEAK] = { "peak_bytes_per_second", "The highest rate measured on the route.", &ct_routes },
	[ENGINE_RATE] = { "engine_bytes_per_second", "The highest d2d rate measured on the engine.",
			  &ct_engines },
	[ENGINE_LATENCY] = { "engine_latency_seconds",
			     "The latency of the smallest d2d copy on the engine.", &ct_engines },
	[APPLIES] = { "entry_applies", "Whether the policy has an entry that serves the GPU.",
		      NULL },
	[UNWELL] = { "unwell", "Whether the route's peak is far below its best or its ceiling.",
		     &ct_routes },
	[BEST] = { "best_bytes_per_second", "The highest peak that the GPU has had on the route.",
		   &ct_routes },
	[CEILING] = { "ceiling_bytes_per_second",
		      "The most that the hardware could copy on the route.", &ct_routes },
	[LINK_GENERATION] = { "link_generation", "The PCIe generation at which the link ran.",
			      NULL },
	[LINK_WIDTH] = { "link_width", "The lanes that the link has when it is in use.", NULL },
	[DROPPED] = { "dropped", "Whether the strategy copied wrongly.", &ct_strategies },
};

static double threshold_value(size_t bytes)
{
	return bytes == CT_ALWAYS ? INFINITY : (double)bytes;
}

/* NAN leaves the series out. */
static double value_of(enum gauge gauge, const struct ct_subject *subject, int word)
{
	static const struct ct_entry nothing_known;
	const struct ct_entry *entry = subject->entry ? subject->entry : &nothing_known;
	const struct ct_entry *own = subject->own ? subject->own : &nothing_known;

	switch (gauge) {
	case PRESENT:
		return subject->ordinal >= 0;
	case THRESHOLD:
		return threshold_value(subject->view.threshold);
	case SOURCE:
		return (int)subject->view.source == word;
	case STALE:
		return subject->is_stale;
	case FLAG_WORKS:
		return subject->entry ? (double)entry->flag_works : NAN;
	case TIME:
		return ct_known((double)entry->origin.time_s);
	case PEAK:
		return ct_known(entry->peak_gb_s[word] * 1e9);
	case ENGINE_RATE:
		return ct_known(entry->engines[word].gb_s * 1e9);
	case ENGINE_LATENCY:
		return ct_known(entry->engines[word].latency_us / 1e6);
	case APPLIES:
		return subject->ordinal >= 0 ? (double)(subject->entry != NULL) : NAN;
	case UNWELL:
		return own->peak_gb_s[word] > 0 ? (double)(subject->health.slow_routes >> word & 1)
						: NAN;
	case BEST:
		return ct_known(ct_best_gb_s(own, word) * 1e9);
	case CEILING:
		return ct_known(ct_ceiling_gb_s(&own->origin, word) * 1e9);
	case LINK_GENERATION:
		return ct_known((double)own->origin.link_generation);
	case LINK_WIDTH:
		return subject->own ? ct_known((double)ct_health_lanes(own, &subject->gpu)) : NAN;
	default:
		return subject->own ? (double)(own->dropped >> word & 1) : NAN;
	}
}

static void print_header(const char *name, const char *help)
{
	printf("# HELP copytune_%s %s\n# TYPE copytune_%s gauge\n", name, help, name);
}

static void print_value(double value)
{
	if (isinf(value))
		puts(" +Inf");
	else
		printf(" %.15g\n", value);
}

/* A label's value is quoted as a JSON string is. */
static void print_label(char separator, const char *name, const char *value)
{
	printf("%c%s=", separator, name);
	ct_json_quote(value);
}

static void begin_series(const char *name, const struct ct_gpu *gpu)
{
	printf("copytune_%s", name);
	print_label('{', "uuid", gpu->uuid);
	print_label(',', "model", gpu->name);
	print_label(',', "cuda", ct_cuda_text(gpu->cuda).text);
}

static void print_series(const struct family *family, const struct ct_subject *subject, int word)
{
	double value = value_of((enum gauge)(family - families), subject, word);

	if (isnan(value))
		return;
	begin_series(family->name, &subject->gpu);
	if (family->words)
		print_label(',', family->words->what, ct_word_name(family->words, word));
	putchar('}');
	print_value(value);
}

static void print_faults(const struct ct_subject *subject)
{
	unsigned kinds = 0;

	for (size_t i = 0; i < subject->health.count; i++)
		kinds |= 1U << subject->health.faults[i].kind;
	for (enum ct_fault_kind kind = 0; kind < CT_FAULT_END; kind++) {
		begin_series("fault", &subject->gpu);
		if (*subject->gpu.pci)
			print_label(',', "pci", subject->gpu.pci);
		print_label(',', "kind", ct_fault_name(kind));
		putchar('}');
		print_value(kinds >> kind & 1);
	}
}

static void print_family(const struct family *family, const struct ct_survey *survey)
{
	int end = family->words ? family->words->end : 2;

	print_header(family->name, family->help);
	for (size_t i = 0; i < survey->count; i++)
		for (int word = 1; word < end; word++)
			print_series(family, &survey->subjects[i], word);
}

static void print_host_gauge(const char *name, const char *help, double value)
{
	print_header(name, help);
	printf("copytune_%s", name);
	print_value(value);
}

void ct_show_prometheus(const struct ct_survey *survey)
{
	print_host_gauge("policy_present", "Whether there is a policy file.",
			 survey->in_force.exists);
	print_host_gauge("host_threshold_bytes", "The threshold for a caller that names no GPU.",
			 threshold_value(survey->host.threshold));
	print_host_gauge("enabled", "Whether clients get the policy, and not the fixed rule.",
			 !survey->in_force.policy.configured.is_disabled);
	print_host_gauge("held", "Whether the policy is held since a rollback.",
			 survey->hold.policy != NULL);
	print_host_gauge("gpus", "How many GPUs are present.", (double)survey->present_count);
	for (size_t i = 0; i < CT_LENGTH(families); i++)
		print_family(&families[i], survey);
	print_header("fault", "Whether the GPU has this kind of fault.");
	for (size_t i = 0; i < survey->count; i++)
		if (survey->subjects[i].is_judged)
			print_faults(&survey->subjects[i]);
}
