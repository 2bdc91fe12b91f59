/* The ranges of one route and goal: a row for each batch count. */
#include <math.h>
#include <stdlib.h>

#include "policy/view.h"
#include "probe/fit/fit.h"
#include "probe/fit/segment.h"

/* Between measured counts that lie further apart, rows are interpolated at the powers of two. */
#define WIDEST_COUNT_STEP 4

/* From this count the cost of each copy has overtaken that of the call, so its row holds on up. */
#define SETTLED_COUNT 64

#define MOST_MISSED_GAIN 0.2

struct job {
	struct ct_grid grid;
	struct ct_question question;
	struct ct_view view;            /* of the entry so far */
	bool is_flag;                   /* the table that is being made: `flag`, or `best` */
	const struct ct_ranges *stored; /* or NULL */
	struct ct_ranges *table;
	struct ct_ranges row; /* the one that is being made */
	bool failed;          /* for want of memory */
};

static const struct ct_range *row_or_default(const struct job *job, const struct ct_ranges *table,
					     size_t count)
{
	static const struct ct_range no_best[] = { { 1, SIZE_MAX, CT_BY_FLAG } };
	static const struct ct_range no_flag[] = { { 1, COPYTUNE_DEFAULT_THRESHOLD,
						     COPYTUNE_STRATEGY_OVERLAP },
						   { 1, SIZE_MAX, COPYTUNE_STRATEGY_BATCH } };
	const struct ct_range *row = ct_ranges_row(table, count);

	if (row)
		return row;
	return job->is_flag ? no_flag : no_best;
}

static size_t row_end(const struct job *job)
{
	return job->row.count ? job->row.items[job->row.count - 1].up_to_bytes : 0;
}

/* Lets the row run on to `up_to_bytes`, if it does not reach that far yet. */
static void extend(struct job *job, size_t up_to_bytes, int strategy)
{
	/* In a table of flags the default is spelt out. */
	if (job->is_flag && strategy == CT_BY_FLAG) {
		size_t overlap_bytes = CT_MIN(up_to_bytes, COPYTUNE_DEFAULT_THRESHOLD);

		if (overlap_bytes > row_end(job))
			job->failed |= !ct_ranges_append(&job->row, 1, overlap_bytes,
							 COPYTUNE_STRATEGY_OVERLAP);
		strategy = COPYTUNE_STRATEGY_BATCH;
	}
	if (up_to_bytes > row_end(job))
		job->failed |= !ct_ranges_append(&job->row, 1, up_to_bytes, strategy);
}

/* Completes the row as `model` runs, with the default for `barred`. */
static void follow(struct job *job, const struct ct_range *model, int barred)
{
	do
		extend(job, model->up_to_bytes,
		       model->strategy == barred ? CT_BY_FLAG : model->strategy);
	while (model++->up_to_bytes != SIZE_MAX);
}

/*
 * Above the sizes measured, a row leans on that of the next smaller count, which was measured
 * further. It keeps its last strategy as far as that row uses it, and then follows that row; but a
 * loop's cost grows with the count, so a loop is not taken over. The first row carries on as it
 * ends, but for the copy engine, which must lose at some size.
 */
static void complete(struct job *job, int last_pick)
{
	const struct ct_range *smaller = ct_ranges_row(job->table, SIZE_MAX);

	if (smaller && job->row.count) {
		int last = job->row.items[job->row.count - 1].strategy;

		for (const struct ct_range *range = smaller;
		     range < job->table->items + job->table->count; range++)
			if (range->strategy == last)
				extend(job, range->up_to_bytes, last);
		follow(job, smaller, COPYTUNE_STRATEGY_LOOP);
	} else if (job->question.count == ct_grid_next_count(job->grid, job->question.route, 0) &&
		   last_pick != COPYTUNE_STRATEGY_OVERLAP) {
		extend(job, SIZE_MAX, last_pick);
	} else {
		extend(job, SIZE_MAX, CT_BY_FLAG);
	}
}

static bool loses_by(struct ct_estimate stored, struct ct_estimate other, double least_margin)
{
	return !(ct_gain(other, stored) <= ct_margin(other, stored, least_margin));
}

/*
 * A row has many sizes and some rest on one run, so a stored one may miss a gain here and there.
 * It may not be clearly slower than the fixed rule anywhere.
 */
static bool still_holds(const struct ct_range *row, const struct ct_comparison *comparison,
			const unsigned char *picks)
{
	double summed_loss = 0;

	for (size_t i = 0; i < comparison->count; i++) {
		const struct ct_point *point = &comparison->points[i];
		struct ct_estimate fresh = point->by[picks[i]], stored;

		row = ct_row_find(row, point->bytes);
		stored = point->by[row->strategy];
		if (loses_by(stored, fresh, MOST_MISSED_GAIN) ||
		    loses_by(stored, point->by[ct_fixed_rule(point->bytes)], CT_STORED_MARGIN))
			return false;
		summed_loss += ct_gain(fresh, stored);
	}
	return summed_loss <= CT_RULE_MARGIN * (double)comparison->count;
}

/* In `best` the default is the flag that the entry has already chosen. */
static void use_chosen_flags(const struct job *job, struct ct_comparison *comparison)
{
	const struct ct_question *question = &job->question;

	for (struct ct_point *point = comparison->points;
	     point < comparison->points + comparison->count; point++) {
		int flag = ct_view_choose(&job->view, question->route, question->goal,
					  ct_shape_even(question->count, point->bytes),
					  COPYTUNE_FLAGS_ONLY)
				   .strategy;

		if (!isnan(point->by[flag].time_us))
			point->by[CT_BY_FLAG] = point->by[flag];
	}
}

static void decide_row(struct job *job, const struct ct_comparison *comparison)
{
	static const int flags[] = { COPYTUNE_STRATEGY_BATCH, COPYTUNE_STRATEGY_OVERLAP };
	static const int others[] = { COPYTUNE_STRATEGY_LOOP, COPYTUNE_STRATEGY_KERNEL };
	const struct ct_range *stored =
		job->stored ? row_or_default(job, job->stored, job->question.count) : NULL;
	unsigned char *picks = ct_segment(comparison, job->is_flag ? flags : others);

	if (!picks) {
		job->failed = true;
	} else if (stored && still_holds(stored, comparison, picks)) {
		follow(job, stored, CT_BY_FLAG);
	} else {
		if (comparison->points[0].bytes > CT_FLAT_BYTES)
			extend(job, comparison->points[0].bytes - 1, CT_BY_FLAG);
		for (size_t i = 0; i < comparison->count; i++)
			extend(job, comparison->points[i].bytes, picks[i]);
		complete(job, picks[comparison->count - 1]);
	}
	free(picks);
}

static void make_row(struct job *job)
{
	const struct ct_question *question = &job->question;
	struct ct_comparison comparison;

	if (job->is_flag && question->route == COPYTUNE_ROUTE_D2D &&
	    question->goal == COPYTUNE_GOAL_LATENCY && question->count == 1) {
		extend(job, job->view.threshold, COPYTUNE_STRATEGY_OVERLAP);
		extend(job, SIZE_MAX, COPYTUNE_STRATEGY_BATCH);
		return;
	}
	job->failed |= !ct_compare(job->grid, question, &comparison);
	if (comparison.count == 0) {
		extend(job, SIZE_MAX, CT_BY_FLAG);
	} else {
		if (!job->is_flag)
			use_chosen_flags(job, &comparison);
		decide_row(job, &comparison);
	}
	free(comparison.points);
}

static bool rows_equal(const struct ct_range *a, const struct ct_range *b)
{
	for (; a->up_to_bytes == b->up_to_bytes && a->strategy == b->strategy; a++, b++)
		if (a->up_to_bytes == SIZE_MAX)
			return true;
	return false;
}

/* Moves the row into the table, unless the table already says the same. */
static void add_row(struct job *job, size_t from_count)
{
	const struct ct_range *last = row_or_default(job, job->table, SIZE_MAX);

	if (!job->failed && !rows_equal(job->row.items, last))
		for (size_t i = 0; i < job->row.count; i++)
			job->failed |= !ct_ranges_append(job->table, from_count,
							 job->row.items[i].up_to_bytes,
							 job->row.items[i].strategy);
	free(job->row.items);
	job->row = (struct ct_ranges){ 0 };
}

/* Moves on to the next count that gets a row. False after the last. */
static bool next_count(struct job *job)
{
	struct ct_question *question = &job->question;
	size_t power = 1;

	if (question->count == question->count_above) {
		question->count_below = question->count;
		question->count_above =
			ct_grid_next_count(job->grid, question->route, question->count);
		if (question->count_above == 0)
			return false;
	}
	while (power <= question->count && power <= SIZE_MAX / 2)
		power *= 2;
	if (question->count &&
	    (question->count_above - 1) / WIDEST_COUNT_STEP >= question->count_below &&
	    power > question->count && power < question->count_above)
		question->count = power;
	else
		question->count = question->count_below = question->count_above;
	return true;
}

static void make_table(struct job *job)
{
	size_t previous = 0;

	job->question.count = job->question.count_above = 0;
	while (!job->failed && next_count(job)) {
		size_t count = job->question.count;
		/* A batch takes the row of the count that is nearest on a log scale. */
		double halfway = ceil(sqrt((double)previous * (double)count));

		make_row(job);
		add_row(job, halfway > (double)previous && halfway < (double)count ? (size_t)halfway
										   : count);
		previous = count;
	}
	if (previous && previous < SETTLED_COUNT) {
		extend(job, SIZE_MAX, CT_BY_FLAG);
		add_row(job, previous + previous / 2 + 1);
	}
}

bool ct_fit_ranges(struct ct_grid grid, int route, int goal, bool flag_matters,
		   const struct ct_entry *stored, struct ct_entry *entry)
{
	struct job job = {
		.grid = grid,
		.question = { .route = route, .goal = goal, .flag_matters = flag_matters },
		.view = { .threshold = entry->threshold,
			  .source = COPYTUNE_SOURCE_MEASURED,
			  .entry = entry,
			  .goal = goal },
		.is_flag = true,
		.stored = stored ? &stored->flag[route][goal] : NULL,
		.table = &entry->flag[route][goal],
	};

	if (flag_matters)
		make_table(&job);
	job.is_flag = false;
	job.stored = stored ? &stored->best[route][goal] : NULL;
	job.table = &entry->best[route][goal];
	make_table(&job);
	return !job.failed;
}
