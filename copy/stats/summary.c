/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/stats/summary.h"

#include <math.h>
#include <stdlib.h>

#include "base/phrase.h"

/* A longer table ends with one row for all the rest. */
#define MOST_LINES 8

#define MOST_NEXT_STEPS 2
#define ADVICE_BYTES 320

/* A gain matters from this share of the wall time. */
#define LEAST_SHARE 0.02

/* A batch would replace at least so many single copies of up to this size, and halve their time. */
#define LEAST_SMALL_COPIES 1000
#define SMALL_COPY_BYTES (64 * CT_KIB)
#define BATCH_GAIN 0.5

static int by_falling_time(const void *left, const void *right)
{
	const struct ct_trace_row *a = left, *b = right;

	return CT_COMPARE(b->moving_ns, a->moving_ns);
}

size_t ct_summary_rows(const struct ct_trace *trace, struct ct_trace_row rows[CT_MOST_SUMMARY_ROWS])
{
	size_t count = 0;

	for (const struct ct_trace_row *row = trace->rows; row < trace->rows + trace->count;
	     row++) {
		struct ct_trace_row *sum = rows;

		rows[count] = (struct ct_trace_row){ .route = row->route,
						     .strategy = ct_summary_strategy(row),
						     .saved_ns = NAN };
		while (sum->route != row->route || sum->strategy != rows[count].strategy)
			sum++;
		count += sum == rows + count;
		ct_trace_accumulate(sum, row);
	}
	qsort(rows, count, sizeof(*rows), by_falling_time);
	return count;
}

const char *ct_summary_maker(int route, int strategy)
{
	if (!strategy && !ct_is_host_route(route))
		return "driver";
	return ct_word_name(ct_trace_route(route).strategies, strategy ? strategy : CT_UNTUNED);
}

/* The time of a copy with no known route is too uncertain, and tiny copies have no useful rate. */
struct ct_short_text ct_summary_rate(const struct ct_trace_row *row)
{
	double gb_s = row->moving_ns > 0 ? (double)row->bytes / row->moving_ns : 0;

	return row->route == COPYTUNE_ROUTE_UNKNOWN || gb_s < 0.005 ? (struct ct_short_text){ "-" }
								    : ct_figure_phrase(gb_s);
}

struct ct_short_text ct_summary_saving(const struct ct_trace_row *row)
{
	return isnan(row->saved_ns) || row->saved_ns == 0 ? (struct ct_short_text){ "-" }
							  : ct_duration_phrase(row->saved_ns);
}

static void print_first_line(FILE *out, const struct ct_trace *trace)
{
	struct ct_trace_row total = ct_trace_total(trace);
	bool has_lost = total.saved_ns < 0;

	fputs("copytune: ", out);
	if (trace->rank >= 0 && trace->ranks > 1)
		fprintf(out, "rank %ld of %ld: ", trace->rank, trace->ranks);
	else if (trace->rank >= 0 && trace->ranks < 0)
		fprintf(out, "rank %ld: ", trace->rank);
	/* Copies in both directions, and on the device, can run at the same time. */
	if (trace->wall_ns > 0)
		fprintf(out, "%s wall time, %s moving data (%.0f%%), ",
			ct_duration_phrase(trace->wall_ns).text,
			ct_duration_phrase(CT_MIN(total.moving_ns, trace->wall_ns)).text,
			100 * CT_MIN(total.moving_ns / trace->wall_ns, 1));
	else
		fprintf(out, "%s moving data, ", ct_duration_phrase(total.moving_ns).text);
	if (!trace->count || total.saved_ns == 0)
		fputs("nothing", out);
	else
		fprintf(out, "about %s", ct_duration_phrase(fabs(total.saved_ns)).text);
	fprintf(out, "%s %s\n", trace->is_observed ? " would be" : "", has_lost ? "lost" : "saved");
}

#define LINE_FORMAT "  %-25s %-9s %7s %8s %8s %5s %10s\n"

static void print_row(FILE *out, const char *what, const char *maker,
		      const struct ct_trace_row *row)
{
	struct ct_short_text calls;

	snprintf(calls.text, sizeof(calls.text), "%zu", row->calls);
	fprintf(out, LINE_FORMAT, what, maker, calls.text, ct_bytes_phrase(row->bytes).text,
		ct_duration_phrase(row->moving_ns).text, ct_summary_rate(row).text,
		ct_summary_saving(row).text);
}

static void print_table(FILE *out, const struct ct_trace *trace)
{
	struct ct_trace_row rows[CT_MOST_SUMMARY_ROWS], rest = { 0 };
	size_t count = ct_summary_rows(trace, rows);
	size_t shown = count > MOST_LINES ? MOST_LINES - 1 : count;

	fprintf(out, LINE_FORMAT, "what", trace->is_observed ? "would use" : "done by", "calls",
		"size", "time", "GB/s", trace->is_observed ? "would save" : "saved");
	for (const struct ct_trace_row *row = rows; row < rows + count; row++) {
		if (row < rows + shown)
			print_row(out, ct_trace_route(row->route).phrase,
				  ct_summary_maker(row->route, row->strategy), row);
		else
			ct_trace_accumulate(&rest, row);
	}
	if (rest.calls)
		print_row(out, "all the rest", "", &rest);
}

static void print_notes(FILE *out, const struct ct_trace *trace)
{
	if (trace->processes >= 1.5)
		fprintf(out, "  Times are for one of about %.0f processes that ran side by side.\n",
			trace->processes);
	if (trace->is_observed)
		fputs("  Only observed: the driver made every copy.\n", out);
	if (!trace->has_measured_rates && ct_trace_total(trace).saved_ns != 0)
		fputs("  The saving assumes a typical host, since this one's rates are not "
		      "measured.\n",
		      out);
}

struct step {
	double gain_ns;
	char advice[ADVICE_BYTES];
};

static int by_falling_gain(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return CT_COMPARE(b->gain_ns, a->gain_ns);
}

static struct step step_for_small_copies(const struct ct_trace *trace)
{
	struct ct_trace_row small = { 0 };
	struct step step = { 0 };

	for (const struct ct_trace_row *row = trace->rows; row < trace->rows + trace->count; row++)
		if (row->route && !ct_is_host_route(row->route) && row->copies == row->calls &&
		    row->up_to_bytes <= SMALL_COPY_BYTES)
			ct_trace_accumulate(&small, row);
	if (small.calls >= LEAST_SMALL_COPIES)
		step.gain_ns = BATCH_GAIN * small.moving_ns;
	snprintf(step.advice, ADVICE_BYTES,
		 "%zu small copies took %s. Replace a loop of them with one batch:\n"
		 "        copytune.copy_batch() in Python, copytune_memcpy_batch_async() in C.",
		 small.calls, ct_duration_phrase(small.moving_ns).text);
	return step;
}

/* Whether the copies are so short, or already so fast, that nothing would make a difference. */
static bool has_nothing_to_gain(const struct ct_trace *trace, double least_ns)
{
	double slow_ns = 0;

	for (const struct ct_trace_row *row = trace->rows; row < trace->rows + trace->count; row++)
		if (!ct_is_gpu_route(row->route))
			slow_ns += row->moving_ns;
	return slow_ns < least_ns && ct_trace_total(trace).saved_ns < least_ns;
}

static void print_next_steps(FILE *out, const struct ct_trace *trace)
{
	struct ct_trace_row total = ct_trace_total(trace);
	double least_ns = LEAST_SHARE * CT_MAX(trace->wall_ns, total.moving_ns);
	struct step steps[] = {
		{ .gain_ns = trace->is_observed ? total.saved_ns : 0 },
		{ .gain_ns = trace->cpu_gain_ns },
		{ .gain_ns = trace->kernel_gain_ns },
		step_for_small_copies(trace),
	};

	snprintf(steps[0].advice, ADVICE_BYTES,
		 "Run it again with 'copytune run', without --observe.");
	snprintf(steps[1].advice, ADVICE_BYTES,
		 "Too few CPUs were idle; with more, about %s more would be saved.\n"
		 "        Give the job more CPUs, or lower OMP_NUM_THREADS.",
		 ct_duration_phrase(trace->cpu_gain_ns).text);
	snprintf(steps[2].advice, ADVICE_BYTES,
		 "'copytune run --kernel' would save about %s more on batches.\n"
		 "        Do not use it if the program's kernels wait for copies.",
		 ct_duration_phrase(trace->kernel_gain_ns).text);
	qsort(steps, CT_LENGTH(steps), sizeof(*steps), by_falling_gain);
	for (size_t i = 0; i < MOST_NEXT_STEPS && steps[i].gain_ns > least_ns; i++)
		fprintf(out, "  Next: %s\n", steps[i].advice);
	if (steps[0].gain_ns <= least_ns && has_nothing_to_gain(trace, least_ns))
		fprintf(out, "  Nothing is left to gain: %s.\n",
			total.moving_ns < least_ns
				? "the program spends its time on other work"
				: "the data is already in pinned or device memory");
}

static void print_summary(FILE *out, const struct ct_trace *trace)
{
	print_first_line(out, trace);
	if (trace->count) {
		print_table(out, trace);
		print_notes(out, trace);
	} else {
		fputs("  The program used CUDA, but made no copy that copytune sees; see "
		      "copytune(1).\n",
		      out);
	}
	if (*trace->reason.message)
		fprintf(out, "copytune: no policy applied: %s\n", trace->reason.message);
	else if (trace->count)
		print_next_steps(out, trace);
}

void ct_summary_write(FILE *out, const struct ct_trace *trace)
{
	char text[BUFSIZ] = "";
	FILE *buffer = fmemopen(text, sizeof(text) - 1, "w");

	print_summary(buffer ? buffer : out, trace);
	if (buffer)
		fclose(buffer);
	fputs(text, out);
	fflush(out);
}
