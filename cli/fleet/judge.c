/* SPDX-License-Identifier: Apache-2.0 */
/* Which members of a fleet stand out from their like. Pure. copytune(1) states the rules. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "base/quantity.h"
#include "cli/fleet/fleet.h"
#include "probe/fit/grid.h"

/*
 * A figure stands out when it is worse than the median by so many times the usual distance from
 * that, which counts for at least the first share and at most the second.
 */
#define DISTANCES 6
#define LEAST_SHARE 0.1
#define MOST_SHARE 0.25

/* Probes of one GPU give thresholds a quarter of an octave apart. */
#define THRESHOLD_RATIO 2

/* Twice the default `max_age`, after which the service would have measured again. */
#define MOST_DAYS_BEHIND 60

/* Of being configured or tuned unlike the others, which a slow link outweighs. */
#define ODDNESS_GRAVITY 0.1

static bool is_latency(int figure)
{
	return figure == CT_CE_LATENCY || figure == CT_SM_LATENCY;
}

static int compare_kinds(const struct ct_gpu *a, const struct ct_gpu *b)
{
	int order = strcmp(a->name, b->name);

	return order ? order : CT_COMPARE(a->cuda, b->cuda);
}

static int compare_members(const void *left, const void *right)
{
	const struct ct_member *a = left, *b = right;
	int order = compare_kinds(&a->origin.gpu, &b->origin.gpu);

	return order ? order : ct_uuid_compare(a->origin.gpu.uuid, b->origin.gpu.uuid);
}

static int by_falling_gravity(const void *left, const void *right)
{
	const struct ct_fleet_file *a = *(struct ct_fleet_file *const *)left,
				   *b = *(struct ct_fleet_file *const *)right;

	return a->gravity != b->gravity ? CT_COMPARE(b->gravity, a->gravity) : CT_COMPARE(a, b);
}

/*
 * Leaves the known values in `values`. The median of an even count is the better middle value, so
 * one of two hosts can be an outlier.
 */
static struct ct_spread spread_of(const struct ct_group *group, int figure, double *values)
{
	size_t count = 0;

	for (size_t i = 0; i < group->count; i++)
		if (!isnan(group->members[i].figures[figure]))
			values[count++] = group->members[i].figures[figure];
	if (count == 0)
		return (struct ct_spread){ 0, NAN, NAN, NAN };
	ct_median(values, count);
	return (struct ct_spread){ count, values[0], values[(count - is_latency(figure)) / 2],
				   values[count - 1] };
}

/* The share of its speed that a value lacks. */
static double shortfall(int figure, double value, double median)
{
	return 1 - (is_latency(figure) ? median / value : value / median);
}

static double allowed_shortfall(const struct ct_spread *spread, int figure, double *values)
{
	/* The CPU has a share in these, and they drift from one probe to the next. */
	if (is_latency(figure) || (figure < CT_ROUTE_END && ct_route_is_pageable(figure)))
		return MOST_SHARE;
	if (figure == CT_LINK_GENERATION || figure == CT_LINK_WIDTH)
		return 0;
	for (size_t i = 0; i < spread->count; i++)
		values[i] = fabs(shortfall(figure, values[i], spread->median));
	return fmin(fmax(DISTANCES * ct_median(values, spread->count), LEAST_SHARE), MOST_SHARE);
}

static bool judge_figure(struct ct_group *group, int figure, double *values)
{
	const struct ct_spread spread = group->spreads[figure] = spread_of(group, figure, values);
	double allowed = spread.count ? allowed_shortfall(&spread, figure, values) : 0;
	bool judged = true;

	for (struct ct_member *member = group->members; member < group->members + group->count;
	     member++) {
		double value = member->figures[figure],
		       gravity = shortfall(figure, value, spread.median);
		bool is_odd = gravity > allowed, is_explained;

		/* Other jobs can lower a pageable peak, so the GPU's best must be low too. */
		if (figure < CT_ROUTE_END && ct_route_is_pageable(figure))
			is_odd &= shortfall(figure, member->best_gb_s[figure], spread.median) >
				  allowed;
		if (figure == CT_THRESHOLD) {
			is_odd = value > THRESHOLD_RATIO * spread.median ||
				 spread.median > THRESHOLD_RATIO * value;
			gravity = ODDNESS_GRAVITY;
		}
		if (!is_odd || member->accepted & 1U << figure)
			continue;
		is_explained = ct_figure_is_explained(figure, member->odd);
		member->odd |= 1U << figure;
		member->file->gravity = fmax(member->file->gravity, gravity);
		if (is_explained)
			continue;
		judged &= ct_fleet_file_blame(member->file, &member->origin.gpu, gravity,
					      "%s %s, where the median of %zu is %s",
					      ct_figure_name(figure).text,
					      ct_figure_value(figure, value).text, spread.count,
					      ct_figure_value(figure, spread.median).text);
	}
	return judged;
}

static bool judge_switches(const struct ct_group *group)
{
	size_t working = 0, enabled = 0;
	bool judged = true;

	for (size_t i = 0; i < group->count; i++) {
		working += group->members[i].flag_works;
		enabled += !group->members[i].is_disabled;
	}
	for (const struct ct_member *member = group->members;
	     member < group->members + group->count; member++) {
		const struct ct_gpu *gpu = &member->origin.gpu;

		if (!member->flag_works && 2 * working >= group->count)
			judged &= ct_fleet_file_blame(
				member->file, gpu, ODDNESS_GRAVITY,
				"the flag has no effect, though it has on %zu of %zu", working,
				group->count);
		if (member->is_disabled && 2 * enabled >= group->count)
			judged &= ct_fleet_file_blame(
				member->file, gpu, ODDNESS_GRAVITY,
				"copytune is switched off, though it is on for %zu of %zu", enabled,
				group->count);
	}
	return judged;
}

/* One member for each policy. A samples file may have only some of a host's GPUs. */
static bool stands_for_host(const struct ct_member *member)
{
	return member->is_first && member->file->is_policy;
}

/* Compares the hosts that have one model of GPU, whatever their CUDA versions. */
static bool judge_gpu_counts(const struct ct_fleet *fleet, double *values)
{
	const struct ct_member *members = fleet->members;
	bool judged = true;

	for (size_t first = 0, end = 0; first < fleet->member_count; first = end) {
		size_t hosts = 0;

		for (; end < fleet->member_count &&
		       strcmp(members[end].origin.gpu.name, members[first].origin.gpu.name) == 0;
		     end++)
			if (stands_for_host(&members[end]))
				values[hosts++] = (double)members[end].file->gpu_count;
		if (hosts)
			ct_median(values, hosts);
		for (size_t i = first; i < end; i++) {
			struct ct_fleet_file *file = members[i].file;

			if (stands_for_host(&members[i]) &&
			    (double)file->gpu_count < values[hosts / 2])
				judged &= ct_fleet_file_blame(
					file, NULL, 1,
					"it has %zu of the %.0f GPUs that similar hosts have",
					file->gpu_count, values[hosts / 2]);
		}
	}
	return judged;
}

/* Ages are relative to the other files, so an old collection gives the same result today. */
static bool judge_ages(const struct ct_fleet *fleet, double *values)
{
	size_t count = 0;
	bool judged = true;

	for (size_t i = 0; i < fleet->file_count; i++)
		if (fleet->files[i].is_policy && fleet->files[i].oldest_s)
			values[count++] = (double)fleet->files[i].oldest_s;
	if (count)
		ct_median(values, count);
	for (size_t i = 0; count && i < fleet->file_count; i++) {
		struct ct_fleet_file *file = &fleet->files[i];
		double days = (values[count / 2] - (double)file->oldest_s) * CT_SECOND / CT_DAY;

		if (file->is_policy && file->oldest_s && days > MOST_DAYS_BEHIND)
			judged &= ct_fleet_file_blame(file, NULL, ODDNESS_GRAVITY,
						      "it has an entry from %.10s, %.0f days older "
						      "than the median host's",
						      ct_time_text(file->oldest_s).text, days);
	}
	return judged;
}

static void form_groups(struct ct_fleet *fleet)
{
	if (fleet->member_count)
		qsort(fleet->members, fleet->member_count, sizeof(*fleet->members),
		      compare_members);
	for (size_t i = 0; i < fleet->member_count; i++) {
		struct ct_member *member = &fleet->members[i];

		if (i == 0 || compare_kinds(&member[-1].origin.gpu, &member->origin.gpu) != 0)
			fleet->groups[fleet->group_count++].members = member;
		fleet->groups[fleet->group_count - 1].count++;
	}
}

int ct_fleet_judge(struct ct_fleet *fleet, struct ct_error *error)
{
	double *values = calloc(fleet->member_count + 1, sizeof(*values));
	bool judged = true;

	fleet->groups = calloc(fleet->member_count + 1, sizeof(*fleet->groups));
	fleet->outliers = calloc(fleet->file_count + 1, sizeof(struct ct_fleet_file *));
	if (!values || !fleet->groups || !fleet->outliers) {
		free(values);
		return ct_fail_memory(error);
	}
	form_groups(fleet);
	for (size_t i = 0; i < fleet->group_count; i++) {
		/* The link comes first, since it is the cause of low rates. */
		judged &= judge_figure(&fleet->groups[i], CT_LINK_WIDTH, values);
		judged &= judge_figure(&fleet->groups[i], CT_LINK_GENERATION, values);
		for (int figure = 1; figure <= CT_THRESHOLD; figure++)
			judged &= judge_figure(&fleet->groups[i], figure, values);
		judged &= judge_switches(&fleet->groups[i]);
	}
	judged &= judge_gpu_counts(fleet, values) && judge_ages(fleet, values);
	free(values);
	if (!judged)
		return ct_fail_memory(error);
	for (size_t i = 0; i < fleet->file_count; i++)
		if (fleet->files[i].reason_count)
			fleet->outliers[fleet->outlier_count++] = &fleet->files[i];
	qsort(fleet->outliers, fleet->outlier_count, sizeof(struct ct_fleet_file *),
	      by_falling_gravity);
	return 0;
}
