/* SPDX-License-Identifier: Apache-2.0 */
/* The page for a trace: where the time went, by route and size. */
#include <math.h>

#include "base/phrase.h"
#include "cli/report/axis.h"
#include "cli/report/markup.h"
#include "copy/stats/summary.h"

#define TOP_PX 30
#define ROW_PX 22
#define BAR_PX 14
#define BARS_LEFT_PX 104.0
#define BARS_WIDTH_PX 190.0

/* The rows of a route, a summary's strategy and a size. */
static struct ct_trace_row bar_of(const struct ct_trace *trace, int route, int strategy,
				  size_t up_to_bytes)
{
	struct ct_trace_row bar = { 0 };

	for (const struct ct_trace_row *row = trace->rows; row < trace->rows + trace->count; row++)
		if (row->route == route && ct_summary_strategy(row) == strategy &&
		    row->up_to_bytes == up_to_bytes)
			ct_trace_accumulate(&bar, row);
	return bar;
}

#define for_each_bar(bytes, strategy)                                                              \
	for (size_t bytes = 1; bytes; bytes *= 2)                                                  \
		for (int strategy = 0; strategy < CT_STRATEGY_END; strategy++)

static void draw_route(FILE *out, const struct ct_trace *trace, int route, double longest_ns)
{
	double top_px = TOP_PX;
	size_t bars = 0;

	for_each_bar(bytes, strategy)
		bars += bar_of(trace, route, strategy, bytes).calls > 0;
	if (!bars)
		return;
	ct_picture_begin(out, ct_trace_route(route).phrase, (double)(TOP_PX + bars * ROW_PX));
	for_each_bar(bytes, strategy) {
		struct ct_trace_row bar = bar_of(trace, route, strategy, bytes);
		double width_px = fmax(BARS_WIDTH_PX * bar.moving_ns / longest_ns, 1);

		if (!bar.calls)
			continue;
		fprintf(out,
			"<text class='axis end' x='%.0f' y='%.0f'>up to %s</text>"
			"<rect class='dots c%d' x='%.0f' y='%.0f' width='%.1f' height='%d'/>"
			"<text x='%.1f' y='%.0f'>%s in %zu call%s (%s)</text>\n",
			BARS_LEFT_PX - 8, top_px + 11, ct_bytes_phrase(bytes).text, strategy,
			BARS_LEFT_PX, top_px, width_px, BAR_PX, BARS_LEFT_PX + width_px + 6,
			top_px + 11, ct_duration_phrase(bar.moving_ns).text, bar.calls,
			bar.calls == 1 ? "" : "s", ct_summary_maker(route, strategy));
		top_px += ROW_PX;
	}
	fputs("</svg>\n", out);
}

static void print_conclusion(FILE *out, const struct ct_trace *trace)
{
	struct ct_trace_row total = ct_trace_total(trace), copies = { 0 }, host = { 0 };

	for (const struct ct_trace_row *row = trace->rows; row < trace->rows + trace->count; row++)
		ct_trace_accumulate(ct_is_host_route(row->route) ? &host : &copies, row);
	fputs("<p id='conclusion'>", out);
	if (trace->runs > 1)
		fprintf(out, "These are the sums of %zu runs or ranks. ", trace->runs);
	if (trace->wall_ns > 0)
		fprintf(out, "The wall time was <b>%s</b>. ",
			ct_duration_phrase(trace->wall_ns).text);
	fprintf(out, "The program spent <b>%s</b> in %zu call%s that copied %s.",
		ct_duration_phrase(copies.moving_ns).text, copies.calls,
		copies.calls == 1 ? "" : "s", ct_bytes_phrase(copies.bytes).text);
	if (host.calls)
		fprintf(out,
			" It also spent <b>%s</b> in %zu call%s that pinned or filled host memory.",
			ct_duration_phrase(host.moving_ns).text, host.calls,
			host.calls == 1 ? "" : "s");
	if (!isnan(total.saved_ns))
		fprintf(out, " By an estimate, tuning %s <b>%s</b>.",
			trace->is_observed ? "would save" : "saved",
			ct_duration_phrase(total.saved_ns).text);
	fputs("</p>\n", out);
	if (trace->is_observed)
		fputs("<p>It was only observed: the driver made every copy, and the strategies are "
		      "those that would be used.</p>\n",
		      out);
}

static void print_table(FILE *out, const struct ct_trace *trace)
{
	struct ct_trace_row rows[CT_MOST_SUMMARY_ROWS];
	size_t count = ct_summary_rows(trace, rows);

	fprintf(out,
		"<div class='scroll'><table id='totals'>\n"
		"<thead><tr><th>What</th><th>Route</th><th>%s</th><th>Calls</th><th>Size</th>"
		"<th>Time</th><th>GB/s</th><th>%s</th></tr></thead>\n<tbody>\n",
		trace->is_observed ? "Would use" : "Done by",
		trace->is_observed ? "Would save" : "Saved");
	for (const struct ct_trace_row *row = rows; row < rows + count; row++)
		fprintf(out,
			"<tr><td>%s</td><td>%s</td><td>%s</td><td>%zu</td>"
			"<td>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>\n",
			ct_trace_route(row->route).phrase, ct_trace_route(row->route).name,
			ct_summary_maker(row->route, row->strategy), row->calls,
			ct_bytes_phrase(row->bytes).text, ct_duration_phrase(row->moving_ns).text,
			ct_summary_rate(row).text, ct_summary_saving(row).text);
	fputs("</tbody></table></div>\n", out);
}

void ct_report_trace(FILE *out, const struct ct_trace *trace)
{
	double longest_ns = 1;

	for (const struct ct_trace_row *row = trace->rows; row < trace->rows + trace->count; row++)
		longest_ns = fmax(longest_ns, bar_of(trace, row->route, ct_summary_strategy(row),
						     row->up_to_bytes)
						      .moving_ns);
	ct_page_begin(out);
	fputs("a program's copies", out);
	ct_page_begin_body(out);
	print_conclusion(out, trace);
	print_table(out, trace);
	fputs("<h2>Where the time went</h2>\n"
	      "<p>The time spent moving data, by the size of each copy, all on one scale.</p>\n"
	      "<div class='plots'>\n",
	      out);
	for (int route = CT_TRACE_ROUTE_END - 1; route >= 0; route--)
		draw_route(out, trace, route, longest_ns);
	fputs("</div>\n</body>\n</html>\n", out);
}
