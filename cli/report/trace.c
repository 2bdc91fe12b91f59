/* SPDX-License-Identifier: Apache-2.0 */
/* The page for a trace: where the host's time went, by route and size. */
#include <math.h>

#include "cli/phrase.h"
#include "cli/report/axis.h"
#include "cli/report/markup.h"

#define TOP_PX 30
#define ROW_PX 22
#define BAR_PX 14
#define BARS_LEFT_PX 104.0
#define BARS_WIDTH_PX 190.0

static struct ct_short_text ms_phrase(double time_ns)
{
	struct ct_short_text text;

	snprintf(text.text, sizeof(text.text), "%s%.24s ms", time_ns < 0 ? "-" : "",
		 ct_figure_phrase(fabs(time_ns) / 1e6).text);
	return text;
}

/* The rows of a route, a strategy and a size, whatever was asked for. */
static struct ct_trace_row bar_of(const struct ct_trace *trace, int route, int strategy,
				  size_t up_to_bytes)
{
	struct ct_trace_row bar = { 0 };

	for (const struct ct_trace_row *row = trace->rows; row < trace->rows + trace->count;
	     row++) {
		if (row->route == route && row->strategy == strategy &&
		    row->up_to_bytes == up_to_bytes) {
			bar.calls += row->calls;
			bar.host_ns += row->host_ns;
		}
	}
	return bar;
}

#define for_each_bar(bytes, strategy)                                                              \
	for (size_t bytes = 1; bytes; bytes *= 2)                                                  \
		ct_for_each_strategy(strategy)

static void draw_route(FILE *out, const struct ct_trace *trace, int route, double longest_ns)
{
	struct ct_trace_route words = ct_trace_route(route);
	double top_px = TOP_PX;
	size_t bars = 0;

	for_each_bar(bytes, strategy)
		bars += bar_of(trace, route, strategy, bytes).calls > 0;
	if (!bars)
		return;
	ct_picture_begin(out, words.phrase, (double)(TOP_PX + bars * ROW_PX));
	for_each_bar(bytes, strategy) {
		struct ct_trace_row bar = bar_of(trace, route, strategy, bytes);
		double width_px = fmax(BARS_WIDTH_PX * (double)bar.host_ns / longest_ns, 1);

		if (!bar.calls)
			continue;
		fprintf(out,
			"<text class='axis end' x='%.0f' y='%.0f'>up to %s</text>"
			"<rect class='dots c%d' x='%.0f' y='%.0f' width='%.1f' height='%d'/>"
			"<text x='%.1f' y='%.0f'>%s, %zu call%s by %s</text>\n",
			BARS_LEFT_PX - 8, top_px + 11, ct_bytes_phrase(bytes).text, strategy,
			BARS_LEFT_PX, top_px, width_px, BAR_PX, BARS_LEFT_PX + width_px + 6,
			top_px + 11, ms_phrase((double)bar.host_ns).text, bar.calls,
			bar.calls == 1 ? "" : "s", ct_word_name(words.strategies, strategy));
		top_px += ROW_PX;
	}
	fputs("</svg>\n", out);
}

static void print_conclusion(FILE *out, const struct ct_trace *trace)
{
	struct ct_trace_row total = ct_trace_total(trace, false);
	struct ct_trace_row host = ct_trace_total(trace, true);

	fprintf(out, "<p id='conclusion'>The program spent <b>%s</b> in %zu call%s that copied %s.",
		ms_phrase((double)total.host_ns).text, total.calls, total.calls == 1 ? "" : "s",
		ct_bytes_phrase(total.bytes).text);
	if (!isnan(total.saved_ns))
		fprintf(out, " By an estimate from the probe, tuning %s <b>%s</b>.",
			trace->is_observed ? "would save" : "saved",
			ms_phrase(total.saved_ns).text);
	if (host.calls)
		fprintf(out,
			" It also spent <b>%s</b> in %zu call%s that pinned or filled host memory, "
			"for which no saving is estimated.",
			ms_phrase((double)host.host_ns).text, host.calls,
			host.calls == 1 ? "" : "s");
	fputs("</p>\n", out);
	if (trace->is_observed)
		fputs("<p>It was only observed: the driver made every copy, and the strategies are "
		      "those that would be used.</p>\n",
		      out);
}

static void print_table(FILE *out, const struct ct_trace *trace)
{
	fputs("<div class='scroll'><table id='totals'>\n"
	      "<thead><tr><th>Route</th><th>Strategy</th><th>Calls</th>"
	      "<th>Bytes</th><th>Host time</th><th>Saved (estimate)</th></tr></thead>\n<tbody>\n",
	      out);
	for (int route = 0; route < CT_TRACE_ROUTE_END; route++) {
		struct ct_trace_route words = ct_trace_route(route);

		ct_for_each_strategy(strategy) {
			struct ct_trace_row sum = ct_trace_sum(trace, route, strategy);

			if (sum.calls)
				fprintf(out,
					"<tr><td>%s</td><td>%s</td><td>%zu</td>"
					"<td>%s</td><td>%s</td><td>%s</td></tr>\n",
					words.name, ct_word_name(words.strategies, strategy),
					sum.calls, ct_bytes_phrase(sum.bytes).text,
					ms_phrase((double)sum.host_ns).text,
					isnan(sum.saved_ns) ? "" : ms_phrase(sum.saved_ns).text);
		}
	}
	fputs("</tbody></table></div>\n", out);
}

void ct_report_trace(FILE *out, const struct ct_trace *trace)
{
	double longest_ns = 1;

	for (const struct ct_trace_row *row = trace->rows; row < trace->rows + trace->count; row++)
		longest_ns = fmax(
			longest_ns,
			(double)bar_of(trace, row->route, row->strategy, row->up_to_bytes).host_ns);
	ct_page_begin(out);
	fputs("a program's copies", out);
	ct_page_begin_body(out);
	print_conclusion(out, trace);
	print_table(out, trace);
	fputs("<h2>Where the time went</h2>\n"
	      "<p>The time inside the calls, by the size of each copy, all on one scale. It "
	      "includes "
	      "any wait for the stream, and not what the GPU does after a call returns.</p>\n"
	      "<div class='plots'>\n",
	      out);
	for (int route = CT_TRACE_ROUTE_END - 1; route >= 0; route--)
		draw_route(out, trace, route, longest_ns);
	fputs("</div>\n</body>\n</html>\n", out);
}
