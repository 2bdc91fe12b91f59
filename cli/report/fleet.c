/* SPDX-License-Identifier: Apache-2.0 */
/* The page for many hosts: those that stand out, then how each figure is distributed. */
#include "cli/fleet/fleet.h"

#include <math.h>
#include <string.h>

#include "cli/report/axis.h"
#include "cli/report/markup.h"

#define MOST_OUTLIERS 200
#define MOST_REASONS 8
#define MOST_GROUPS 50

#define BINS 46
#define TOP_PX 46.0
#define BOTTOM_PX 126.0
#define HEIGHT_PX 154

/* One GPU among thousands must still show. */
#define LEAST_BAR_PX 4

/* So many medians wide at most; what lies beyond goes in the last bar. */
#define WIDEST 4

/* Reports are passed around, so of a path only what tells the files apart is shown. */
static size_t shared_folder_length(const struct ct_fleet *fleet)
{
	const char *first = fleet->files->path;
	size_t length = (size_t)(basename(first) - first);

	for (size_t i = 1; i < fleet->file_count; i++)
		while (length && (first[length - 1] != '/' ||
				  strncmp(first, fleet->files[i].path, length) != 0))
			length--;
	return length;
}

static void print_outlier(FILE *out, const struct ct_fleet_file *file, size_t skipped)
{
	fputs("<tr><th>", out);
	ct_markup_text(out, file->path + skipped);
	fputs("</th><td>", out);
	ct_markup_text(out, file->host);
	fputs("</td><td>", out);
	for (size_t i = 0; i < file->reason_count && i < MOST_REASONS; i++) {
		const struct ct_reason *reason = &file->reasons[i];

		if (ct_reason_starts_gpu(file, i)) {
			fputs("<div class='gpu'>", out);
			ct_markup_text(out, *reason->pci ? reason->pci : reason->uuid);
			fputs("</div>", out);
		}
		fputs("<div>", out);
		ct_markup_text(out, reason->text);
		fputs("</div>", out);
	}
	if (file->reason_count > MOST_REASONS)
		fprintf(out, "<div>and %zu more</div>", file->reason_count - MOST_REASONS);
	fputs("</td></tr>\n", out);
}

static void print_outliers(FILE *out, const struct ct_fleet *fleet)
{
	size_t skipped = shared_folder_length(fleet);

	fprintf(out, "<p id='conclusion'>Of %zu file%s with %zu GPU%s, ", fleet->file_count,
		fleet->file_count == 1 ? "" : "s", fleet->member_count,
		fleet->member_count == 1 ? "" : "s");
	if (fleet->outlier_count == 0) {
		fputs("<b>none stands out</b>.</p>\n", out);
		return;
	}
	fprintf(out, "<b>%zu stand%s out</b>.</p>\n", fleet->outlier_count,
		fleet->outlier_count == 1 ? "s" : "");
	fputs("<table class='words' id='outliers'>\n"
	      "<thead><tr><th>File</th><th>Host</th><th>Why</th></tr></thead>\n<tbody>\n",
	      out);
	for (size_t i = 0; i < fleet->outlier_count && i < MOST_OUTLIERS; i++)
		print_outlier(out, fleet->outliers[i], skipped);
	fputs("</tbody></table>\n", out);
	fprintf(out,
		"<p>The gravest come first%s. <code>copytune fleet</code> lists them all, and a "
		"report on one host's samples has its curves.</p>\n",
		fleet->outlier_count > MOST_OUTLIERS ? ", and the rest are left out" : "");
}

static double place_px(double share)
{
	return CT_PLOT_LEFT + fmin(share, 1) * (CT_PLOT_RIGHT - CT_PLOT_LEFT);
}

/* Those that stand out lie on top of the others, with their number above. */
static void draw_bar(FILE *out, int bin, const size_t counts[2], size_t tallest)
{
	double left_px = place_px((double)bin / BINS),
	       width_px = place_px(1.0 / BINS) - CT_PLOT_LEFT - 1;
	double top_px = BOTTOM_PX;

	for (int is_odd = 0; is_odd <= 1; is_odd++) {
		double height_px =
			fmax((BOTTOM_PX - TOP_PX) * (double)counts[is_odd] / (double)tallest,
			     LEAST_BAR_PX);

		if (!counts[is_odd])
			continue;
		top_px -= height_px;
		fprintf(out,
			"<rect class='dots c%d' x='%.1f' y='%.1f' width='%.1f' "
			"height='%.1f'><title>%zu</title></rect>\n",
			1 + is_odd, left_px, top_px, width_px, height_px, counts[is_odd]);
	}
	if (counts[1])
		fprintf(out, "<text class='middle halo' x='%.1f' y='%.1f'>%zu</text>\n",
			left_px + width_px / 2, top_px - 4, counts[1]);
}

/* The nearest below that is one digit times a power of `base`. */
static double round_step(double step, double base)
{
	double unit = pow(base, floor(log(step) / log(base)));

	return unit * floor(step / unit);
}

static void draw_distribution(FILE *out, const struct ct_group *group, int figure)
{
	const struct ct_spread *spread = &group->spreads[figure];
	double end = 1.1 * fmin(spread->most, WIDEST * fmax(spread->median, 1));
	double step = round_step(end / 3, figure == CT_THRESHOLD ? 2 : 10);
	size_t counts[BINS][2] = { 0 }, tallest = 0;

	for (const struct ct_member *member = group->members;
	     member < group->members + group->count; member++) {
		size_t *bin;

		if (isnan(member->figures[figure]))
			continue;
		bin = counts[(int)fmin(member->figures[figure] / end * BINS, BINS - 1)];
		bin[member->odd >> figure & 1]++;
		tallest = CT_MAX(tallest, bin[0] + bin[1]);
	}
	ct_picture_begin(out, ct_figure_name(figure).text, HEIGHT_PX);
	fprintf(out, "<path class='grid' d='M%d %.0fH%dM%d %.0fH%d'/>\n", CT_PLOT_LEFT, TOP_PX,
		CT_PLOT_RIGHT, CT_PLOT_LEFT, BOTTOM_PX, CT_PLOT_RIGHT);
	fprintf(out, "<text class='axis end' x='%d' y='%.0f'>%zu</text>\n", CT_PLOT_LEFT - 6,
		TOP_PX + 4, tallest);
	for (int bin = 0; bin < BINS; bin++)
		draw_bar(out, bin, counts[bin], tallest);
	for (int tick = 0; tick * step < end; tick++)
		fprintf(out, "<text class='axis middle' x='%.1f' y='%.0f'>%s</text>\n",
			place_px(tick * step / end), BOTTOM_PX + 17,
			tick ? ct_figure_value(figure, tick * step).text : "0");
	fprintf(out,
		"<path class='default' d='M%.1f %.0fV%.0f'/><text class='end halo' x='%.1f' "
		"y='%.0f'>median %s</text>\n</svg>\n",
		place_px(spread->median / end), TOP_PX - 18, BOTTOM_PX,
		place_px(spread->median / end) - 5, TOP_PX - 8,
		ct_figure_value(figure, spread->median).text);
}

static void print_group(FILE *out, const struct ct_group *group)
{
	fputs("<h2>", out);
	ct_markup_gpu(out, &group->members->origin.gpu);
	fprintf(out,
		"</h2>\n<p>%zu GPU%s. Each bar counts those with such a figure; where some of them "
		"stand out, their number is above it.</p>\n<div class='plots'>\n",
		group->count, group->count == 1 ? "" : "s");
	for (int figure = 1; figure <= CT_THRESHOLD; figure++)
		if (group->spreads[figure].most > 0)
			draw_distribution(out, group, figure);
	fputs("</div>\n", out);
}

void ct_report_fleet(FILE *out, const struct ct_fleet *fleet)
{
	ct_page_begin(out);
	fprintf(out, "%zu GPUs", fleet->member_count);
	ct_page_begin_body(out);
	print_outliers(out, fleet);
	for (size_t i = 0; i < fleet->group_count && i < MOST_GROUPS; i++)
		print_group(out, &fleet->groups[i]);
	if (fleet->group_count > MOST_GROUPS)
		fprintf(out, "<p>%zu more kinds of GPU are left out.</p>\n",
			fleet->group_count - MOST_GROUPS);
	fputs("</body>\n</html>\n", out);
}
