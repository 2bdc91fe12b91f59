/* copytune show --format prometheus: the text exposition format, in base units. */
#include <math.h>
#include <stdio.h>

#include "base/format.h"
#include "base/quantity.h"
#include "cli/show/show.h"

/* A gauge with a series for each subject, or for each subject and each word of a vocabulary. */
struct family {
	const char *name, *help;
	const struct ct_words *words; /* or NULL */
	bool needs_entry;
	double (*value)(const struct ct_subject *subject, int word); /* NAN leaves the series out */
};

static double threshold_value(size_t bytes)
{
	return bytes == CT_ALWAYS ? INFINITY : (double)bytes;
}

/* In an entry, 0 stands for a figure that is not known. */
static double known(double value)
{
	return value > 0 ? value : NAN;
}

static double is_present(const struct ct_subject *subject, int word)
{
	(void)word;
	return subject->ordinal >= 0;
}

static double threshold(const struct ct_subject *subject, int word)
{
	(void)word;
	return threshold_value(subject->view.threshold);
}

static double has_source(const struct ct_subject *subject, int source)
{
	return (int)subject->view.source == source;
}

static double is_stale(const struct ct_subject *subject, int word)
{
	(void)word;
	return subject->is_stale;
}

static double flag_works(const struct ct_subject *subject, int word)
{
	(void)word;
	return subject->view.entry->flag_works;
}

static double timestamp(const struct ct_subject *subject, int word)
{
	(void)word;
	return known((double)subject->view.entry->origin.time_s);
}

static double peak_rate(const struct ct_subject *subject, int route)
{
	return known(subject->view.entry->peak_gb_s[route] * 1e9);
}

static double engine_rate(const struct ct_subject *subject, int engine)
{
	return known(subject->view.entry->engines[engine].gb_s * 1e9);
}

static double engine_latency(const struct ct_subject *subject, int engine)
{
	return known(subject->view.entry->engines[engine].latency_us / 1e6);
}

static const struct family families[] = {
	{ "gpu_present", "Whether the GPU is here, under this CUDA version.", NULL, false,
	  is_present },
	{ "threshold_bytes", "The largest single d2d copy that carries the overlap flag.", NULL,
	  false, threshold },
	{ "threshold_source", "Whether the threshold comes from this source.", &ct_sources, false,
	  has_source },
	{ "stale", "Whether the GPU should be measured again.", NULL, false, is_stale },
	{ "flag_works", "Whether the overlap flag picks the engine.", NULL, true, flag_works },
	{ "entry_timestamp_seconds", "When the entry was measured.", NULL, true, timestamp },
	{ "peak_bytes_per_second", "The highest rate measured on the route.", &ct_routes, true,
	  peak_rate },
	{ "engine_bytes_per_second", "The highest d2d rate measured on the engine.", &ct_engines,
	  true, engine_rate },
	{ "engine_latency_seconds", "The latency of the smallest d2d copy on the engine.",
	  &ct_engines, true, engine_latency },
};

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

/* Text from outside is one line of valid UTF-8 already. */
static void print_label(char separator, const char *name, const char *value)
{
	printf("%c%s=\"", separator, name);
	for (; *value; value++) {
		if (*value == '"' || *value == '\\')
			putchar('\\');
		putchar(*value);
	}
	putchar('"');
}

static void print_series(const struct family *family, const struct ct_subject *subject, int word)
{
	double value = family->value(subject, word);

	if (isnan(value))
		return;
	printf("copytune_%s", family->name);
	print_label('{', "uuid", subject->gpu.uuid);
	print_label(',', "model", subject->gpu.name);
	print_label(',', "cuda", ct_cuda_text(subject->gpu.cuda).text);
	if (family->words)
		print_label(',', family->words->what, ct_word_name(family->words, word));
	putchar('}');
	print_value(value);
}

static void print_family(const struct family *family, const struct ct_survey *survey)
{
	int end = family->words ? family->words->end : 2;

	print_header(family->name, family->help);
	for (size_t i = 0; i < survey->count; i++)
		if (survey->subjects[i].view.entry || !family->needs_entry)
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
	for (size_t i = 0; i < CT_LENGTH(families); i++)
		print_family(&families[i], survey);
}
