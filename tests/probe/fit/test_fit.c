/* SPDX-License-Identifier: Apache-2.0 */
/* The fit, on samples from made-up GPUs whose right answers are known. */
#include <math.h>

#include "policy/view.h"
#include "probe/fit/fit.h"
#include "tests/support.h"

#define D2D COPYTUNE_ROUTE_D2D
#define BATCH COPYTUNE_STRATEGY_BATCH
#define OVERLAP COPYTUNE_STRATEGY_OVERLAP
#define KERNEL COPYTUNE_STRATEGY_KERNEL
#ifdef __SANITIZE_ADDRESS__
#define SEEDS 40 /* the fit is many times slower there */
#else
#define SEEDS 200
#endif

/* A strategy without a start cost is not measured. */
struct cost {
	double start_us, copy_us, gb_s;
	int engine;
};

struct model {
	struct cost by[CT_STRATEGY_END];
};

static struct ct_recording recording;
static struct ct_entry entry;

static double time_us(struct cost cost, size_t count, size_t bytes)
{
	return cost.start_us + (double)count * (cost.copy_us + (double)bytes / (1000 * cost.gb_s));
}

/* A GPU on which single copies take as long under either flag at `bytes`. */
static struct model crossing_at(double bytes)
{
	return (struct model){ .by = {
				       [OVERLAP] = { 2, 0, 90, CT_ENGINE_CE },
				       [BATCH] = { 2 + bytes / 90e3 - bytes / 1500e3, 0, 1500,
						   CT_ENGINE_SM },
			       } };
}

static void start_again(void)
{
	free(recording.samples);
	recording = (struct ct_recording){ 0 };
}

/* Adds one sweep, with sizes that grow by `step` and times that are off by up to `noise`. */
static void measure(struct model model, int route, size_t count, size_t from_bytes, size_t to_bytes,
		    double step, double noise)
{
	for (size_t bytes = from_bytes; bytes <= to_bytes;
	     bytes = (size_t)ceil((double)bytes * step)) {
		ct_for_each_strategy(s) {
			struct ct_sample sample = { route, s,     model.by[s].engine,
						    count, bytes, { 0 } };

			for (int metric = 0; metric < CT_METRIC_END; metric++)
				sample.time_us[metric] = time_us(model.by[s], count, bytes) *
							 random_between(1 - noise, 1 + noise);
			if (model.by[s].start_us > 0)
				assert_true(ct_recording_add(&recording, &sample));
		}
	}
}

static void measure_singles(struct model model, double step)
{
	start_again();
	measure(model, D2D, 1, 100, 64 * CT_MIB, step, 0);
}

static size_t fit(const struct ct_entry *stored)
{
	ct_entry_free(&entry);
	assert_ok(ct_fit(&recording, stored, &entry, &problem));
	return entry.threshold;
}

static int pick(int route, int goal, size_t count, size_t bytes, unsigned restrictions)
{
	struct ct_view view = ct_view_of_entry(&entry);

	return ct_view_choose(&view, route, goal, ct_shape_even(count, bytes),
			      ct_strategies_left_by(restrictions))
		.strategy;
}

static int latency_pick(size_t count, size_t bytes)
{
	return pick(D2D, COPYTUNE_GOAL_LATENCY, count, bytes, 0);
}

TEST(the_crossover_is_found_to_a_quarter_octave_on_any_grid)
{
	static const double steps[] = { 1.03, 1.37, 2, 3, 10, 50 };
	static const size_t crossovers[] = { 20000, 77777, 200000, 1000000, 2500000 };

	for (size_t i = 0; i < CT_LENGTH(steps); i++) {
		for (size_t j = 0; j < CT_LENGTH(crossovers); j++) {
			measure_singles(crossing_at((double)crossovers[j]), steps[i]);
			assert_in_range(fit(NULL), crossovers[j] * 100 / 122, crossovers[j]);
			assert_true(entry.flag_works);
		}
	}
}

TEST(strategies_need_not_share_their_sizes)
{
	struct model batch = crossing_at(500000), overlap = batch;

	batch.by[OVERLAP].start_us = overlap.by[BATCH].start_us = 0;
	measure_singles(batch, 2);
	measure(overlap, D2D, 1, 333, 8 * CT_MIB, 3, 0);
	assert_in_range(fit(NULL), 410000, 500000);
}

TEST(an_outlier_does_not_move_the_threshold)
{
	size_t clean;

	measure_singles(crossing_at(400000), 2);
	clean = fit(NULL);
	for (size_t i = 0; i < recording.count; i++) {
		struct ct_sample *sample = &recording.samples[i];

		/* Far from the crossover a lone sample may be wrong; near it there are repeats. */
		if (sample->bytes > 25000 && sample->bytes < 6400000)
			continue;
		sample->time_us[CT_LATENCY] *= 5;
		assert_int_equal(fit(NULL), clean);
		sample->time_us[CT_LATENCY] /= 5;
	}
	for (int repeat = 0; repeat < 4; repeat++)
		measure(crossing_at(400000), D2D, 1, 100, 64 * CT_MIB, 2, 0);
	for (size_t i = 0; i < recording.count; i++) {
		recording.samples[i].time_us[CT_LATENCY] *= 100;
		assert_int_equal(fit(NULL), clean);
		recording.samples[i].time_us[CT_LATENCY] /= 100;
	}
}

TEST(a_strategy_must_win_by_a_margin)
{
	struct model model = crossing_at(131072);

	model.by[KERNEL] = model.by[BATCH];
	for (int percent = 2; percent <= 20; percent += 18) {
		model.by[KERNEL].start_us = model.by[BATCH].start_us * (100 - percent) / 100;
		measure_singles(model, 2);
		measure(model, D2D, 4, 100, 64 * CT_MIB, 2, 0);
		fit(NULL);
		assert_int_equal(latency_pick(4, 256 * CT_KIB), percent < 3 ? BATCH : KERNEL);
	}
	/* A tiny single copy would have to find its route first, so it needs far more. */
	model.by[KERNEL].start_us = 1.5;
	measure_singles(model, 2);
	fit(NULL);
	assert_int_equal(latency_pick(1, 4096), OVERLAP);
	assert_int_equal(latency_pick(1, 4097), KERNEL);

	measure_singles(crossing_at(135000), 1.01);
	assert_int_equal(fit(NULL), COPYTUNE_DEFAULT_THRESHOLD);
}

TEST(a_stored_threshold_stays_until_it_is_clearly_wrong)
{
	struct ct_entry stored;

	measure_singles(crossing_at(265000), 2);
	assert_ok(ct_fit(&recording, NULL, &stored, &problem));
	measure_singles(crossing_at(255000), 2);
	assert_int_not_equal(fit(NULL), stored.threshold);
	assert_int_equal(fit(&stored), stored.threshold);
	measure_singles(crossing_at(600000), 2);
	assert_in_range(fit(&stored), 490000, 600000);
	ct_entry_free(&stored);
}

TEST(an_inert_flag_keeps_the_default_whatever_the_noise)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct cost cost = { 9, 0, 1500, seed % 2 ? CT_ENGINE_SM : CT_ENGINE_UNKNOWN };

		random_seed(seed);
		start_again();
		measure((struct model){ .by = { [BATCH] = cost, [OVERLAP] = cost } }, D2D, 1, 100,
			64 * CT_MIB, 2, 0.08);
		assert_int_equal(fit(&(struct ct_entry){ .threshold = CT_MIB }),
				 COPYTUNE_DEFAULT_THRESHOLD);
		assert_false(entry.flag_works);
	}
}

TEST(nothing_is_claimed_beyond_the_measured_span)
{
	struct model model = crossing_at(1e9);

	start_again();
	measure(model, D2D, 1, 1024, CT_MIB, 2, 0);
	assert_int_equal(fit(NULL), CT_MIB);
	assert_int_equal(latency_pick(1, CT_GIB), BATCH);
	assert_int_equal(latency_pick(1000, CT_MIB), BATCH);
	assert_int_equal(pick(COPYTUNE_ROUTE_H2D, COPYTUNE_GOAL_BUSY, 1, CT_MIB, 0), BATCH);

	start_again();
	measure(crossing_at(1000), D2D, 1, CT_MIB, 64 * CT_MIB, 2, 0);
	assert_int_equal(fit(NULL), COPYTUNE_DEFAULT_THRESHOLD);
}

TEST(a_dropped_flag_is_never_picked)
{
	struct model model = crossing_at(200000);

	model.by[OVERLAP].start_us = 0;
	measure_singles(model, 2);
	recording.dropped = 1U << OVERLAP;
	assert_int_equal(fit(NULL), 0);
	assert_int_equal(latency_pick(100, 64), BATCH);
}

/* Every strategy, on two routes, with an odd grid for each count. */
static void measure_random_gpu(uint64_t seed, int repeats)
{
	double noise;

	random_seed(seed);
	noise = random_between(0, 0.3);
	start_again();
	for (int route = D2D; route <= COPYTUNE_ROUTE_H2D; route++) {
		struct model model;

		ct_for_each_strategy(s)
			model.by[s] = (struct cost){ random_between(2, 12), random_between(0, 4),
						     random_between(20, 1500),
						     (int)random_below(CT_ENGINE_END) };
		for (size_t count = 1; count < 3000; count += random_size(11)) {
			size_t from_bytes = random_size(16),
			       to_bytes = from_bytes << random_below(16);
			double step = random_between(1.5, 8);

			for (int repeat = 0; repeat < repeats; repeat++)
				measure(model, route, count, from_bytes, to_bytes, step, noise);
		}
	}
}

TEST(row_order_does_not_matter)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct ct_entry ordered;

		measure_random_gpu(seed, 1 + (int)(seed % 4));
		for (size_t i = 0; i < recording.count; i++)
			recording.samples[i].engine = (int)random_below(CT_ENGINE_END);
		assert_ok(ct_fit(&recording, NULL, &ordered, &problem));
		for (size_t i = recording.count; i > 1; i--) {
			struct ct_sample *other = &recording.samples[random_below(i)],
					 moved = *other;

			*other = recording.samples[i - 1];
			recording.samples[i - 1] = moved;
		}
		fit(NULL);
		assert_entries_equal(&entry, &ordered);
		ct_entry_free(&ordered);
	}
}

/* `shape` is the four samples of one shape, in the order of the strategies. */
static void assert_no_worse(const struct ct_sample *shape, int goal, unsigned restrictions,
			    uint64_t seed)
{
	int metric = ct_goal_metric(goal), rule = ct_fixed_rule(shape->bytes);
	int picked = pick(shape->route, goal, shape->count, shape->bytes, restrictions);
	bool by_threshold = shape->route == D2D && goal == COPYTUNE_GOAL_LATENCY &&
			    shape->count == 1 && (picked == BATCH || picked == OVERLAP);

	if (!by_threshold && shape[picked - 1].time_us[metric] > shape[rule - 1].time_us[metric])
		fail_msg("seed %d, route %d, goal %d, %zu of %zu bytes: %d is slower than %d",
			 (int)seed, shape->route, goal, shape->count, shape->bytes, picked, rule);
}

TEST(picks_are_never_worse_than_the_fixed_rule)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		measure_random_gpu(seed, 1);
		fit(NULL);
		for (size_t i = 0; i < recording.count; i += CT_STRATEGY_END - 1)
			ct_for_each_goal(goal)
				for (unsigned restrictions = 0; restrictions <= COPYTUNE_FLAGS_ONLY;
				     restrictions++)
					assert_no_worse(&recording.samples[i], goal, restrictions,
							seed);
	}
}

/* The probe's grid: batches of at most 184 MiB, on a GPU whose costs are drawn around an H100's. */
static struct model measure_plausible_gpu(uint64_t seed)
{
	static const size_t counts[] = { 1, 2, 4, 8, 16, 64, 256, 1280 };
	struct model model = { .by = {
				       [COPYTUNE_STRATEGY_LOOP] = { 6, 3.7, 1500, CT_ENGINE_SM },
				       [BATCH] = { 6, 3.7, 1500, CT_ENGINE_SM },
				       [OVERLAP] = { 6.5, 0.55, 94, CT_ENGINE_CE },
				       [KERNEL] = { 10, 0.01, 1500, CT_ENGINE_SM },
			       } };

	random_seed(seed);
	start_again();
	ct_for_each_strategy(s) {
		model.by[s].start_us *= random_between(0.7, 1.5);
		model.by[s].copy_us *= random_between(0.5, 2);
		model.by[s].gb_s *= random_between(0.5, 2);
	}
	for (size_t i = 0; i < CT_LENGTH(counts); i++)
		for (int repeat = 0; repeat < 3; repeat++)
			measure(model, D2D, counts[i], 8, 184 * CT_MIB / counts[i], 4, 0.02);
	return model;
}

/* The model's own times judge the picks, on shapes between and far beyond those measured. */
TEST(picks_hold_on_shapes_that_were_not_measured)
{
	const int shapes = 500;

	for (uint64_t seed = 0; seed < SEEDS / 4; seed++) {
		struct model model = measure_plausible_gpu(seed);
		double summed_loss = 0;

		fit(NULL);
		for (int i = 0; i < shapes; i++) {
			size_t count = random_size(15), bytes = 1 + random_size(34) / count;
			unsigned restrictions = i % 2 ? COPYTUNE_FLAGS_ONLY : 0;
			int picked = pick(D2D, COPYTUNE_GOAL_LATENCY, count, bytes, restrictions);
			double picked_us = time_us(model.by[picked], count, bytes),
			       best_us = picked_us;

			ct_for_each_in(s, ct_strategies_left_by(restrictions))
				best_us = fmin(best_us, time_us(model.by[s], count, bytes));
			/* Rows lie up to five times apart, so a count can be twice its row's. */
			if (picked_us > 2.25 * best_us)
				fail_msg("seed %d, %zu of %zu bytes: %d takes %.1f us for %.1f",
					 (int)seed, count, bytes, picked, picked_us, best_us);
			summed_loss += log(picked_us / best_us);
		}
		assert_true(summed_loss < 0.03 * shapes);
	}
}

/* One cut cannot win at every size of a noisy curve, but it must win in sum. */
TEST(the_threshold_loses_no_more_than_the_fixed_rule)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		double gain = 0;

		random_seed(seed);
		start_again();
		measure(crossing_at((double)random_size(24)), D2D, 1, random_size(12), 64 * CT_MIB,
			random_between(1.2, 4), 0.2);
		fit(NULL);
		for (const struct ct_sample *batch = recording.samples;
		     batch < recording.samples + recording.count; batch += 2) {
			int side = (batch->bytes <= entry.threshold) -
				   (batch->bytes <= COPYTUNE_DEFAULT_THRESHOLD);

			gain += side *
				log(batch[0].time_us[CT_LATENCY] / batch[1].time_us[CT_LATENCY]);
		}
		if (gain < 0)
			fail_msg("seed %d: a threshold of %zu gains %f", (int)seed, entry.threshold,
				 gain);
	}
}

TEST(fitting_the_same_samples_again_changes_nothing)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct ct_entry stored;

		measure_random_gpu(seed, 2);
		assert_ok(ct_fit(&recording, NULL, &stored, &problem));
		fit(&stored);
		assert_entries_equal(&entry, &stored);
		ct_entry_free(&stored);
	}
}

TEST(times_follow_the_samples_between_and_beyond_them)
{
	struct model model = { .by = { [BATCH] = { 6, 3, 1500, CT_ENGINE_SM },
				       [OVERLAP] = { 5, 0.6, 90, CT_ENGINE_CE } } };

	start_again();
	measure(model, D2D, 1, 64, 64 * CT_MIB, 4, 0);
	measure(model, D2D, 64, 64, 4 * CT_MIB, 4, 0);
	for (struct ct_sample *it = recording.samples; it < recording.samples + recording.count;
	     it++)
		it->time_us[CT_LOST] *= it->strategy == BATCH ? 0.5 : 0.01;
	fit(NULL);
	ct_for_each_in(s, CT_BATCH_CALLS) {
		const struct ct_times *times = &entry.times[COPYTUNE_FORM_BATCH][D2D][s];

		assert_float_equal(times->loss, (s == BATCH ? 0.5 : 0), 0.03);
		for (size_t bytes = 100; bytes < CT_GIB; bytes *= 3) {
			double fitted_us = times->start_us + 10 * ct_times_each_us(times, bytes);

			assert_true(fitted_us > 0.8 * time_us(model.by[s], 10, bytes));
			assert_true(fitted_us < 1.2 * time_us(model.by[s], 10, bytes));
		}
	}
}

static int pick_for_upload(size_t count, size_t bytes)
{
	struct ct_view view = ct_view_of_entry(&entry);

	return ct_view_choose(&view, COPYTUNE_ROUTE_H2D, COPYTUNE_GOAL_LATENCY,
			      ct_shape_even(count, bytes), CT_ALL_STRATEGIES)
		.strategy;
}

TEST(the_kernel_gets_batches_over_the_link_but_no_single_transfer)
{
	struct model model = { .by = { [BATCH] = { 6, 1, 50, CT_ENGINE_CE },
				       [OVERLAP] = { 6, 1, 50, CT_ENGINE_CE },
				       [KERNEL] = { 3, 0, 53, CT_ENGINE_SM } } };

	measure_singles(crossing_at(200e3), 2);
	measure(model, COPYTUNE_ROUTE_H2D, 1, 64, 64 * CT_MIB, 2, 0);
	measure(model, COPYTUNE_ROUTE_H2D, 64, 64, 4 * CT_MIB, 2, 0);
	fit(NULL);
	for (size_t bytes = 64; bytes <= CT_GIB; bytes *= 2)
		assert_int_not_equal(pick_for_upload(1, bytes), KERNEL);
	assert_int_equal(pick_for_upload(64, CT_KIB), KERNEL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_crossover_is_found_to_a_quarter_octave_on_any_grid),
		cmocka_unit_test(strategies_need_not_share_their_sizes),
		cmocka_unit_test(an_outlier_does_not_move_the_threshold),
		cmocka_unit_test(a_strategy_must_win_by_a_margin),
		cmocka_unit_test(a_stored_threshold_stays_until_it_is_clearly_wrong),
		cmocka_unit_test(an_inert_flag_keeps_the_default_whatever_the_noise),
		cmocka_unit_test(nothing_is_claimed_beyond_the_measured_span),
		cmocka_unit_test(a_dropped_flag_is_never_picked),
		cmocka_unit_test(row_order_does_not_matter),
		cmocka_unit_test(picks_are_never_worse_than_the_fixed_rule),
		cmocka_unit_test(picks_hold_on_shapes_that_were_not_measured),
		cmocka_unit_test(the_threshold_loses_no_more_than_the_fixed_rule),
		cmocka_unit_test(fitting_the_same_samples_again_changes_nothing),
		cmocka_unit_test(the_kernel_gets_batches_over_the_link_but_no_single_transfer),
		cmocka_unit_test(times_follow_the_samples_between_and_beyond_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
