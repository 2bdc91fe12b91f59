/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/contention/wait_estimate.h"

/* A copy that waits for nothing takes at most this ratio of its idle time, plus this much. */
#define USUAL_RATIO 1.5F
#define USUAL_US 5.0F

/* A wait is anywhere between zero and the time of a thread block, so samples are averaged. */
#define SAMPLES_IN_MEAN 6
#define CLEAR_AFTER 3

/*
 * A load that comes in bursts would seem to end in each of its gaps, and the next burst would catch
 * a copy. So a wait is held for this many times its length, which risks far less than that copy.
 */
#define HOLD_RATIO 8
#define LONGEST_HOLD_US 100000

/* A sample of this many times the mean shows a new load, and replaces the mean. */
#define NEW_LOAD_RATIO 4

/* Time slices last a millisecond or two, and streams drift apart by far less. */
#define LEAST_TIME_SLICE_US 300

static struct ct_wait *wait_in(struct ct_wait_estimate *estimate, enum copytune_queue queue,
			       int route)
{
	if (queue == COPYTUNE_QUEUE_CE)
		return &estimate->ce[route];
	return queue == COPYTUNE_QUEUE_SM ? &estimate->sm : &estimate->kernel;
}

static void start(struct ct_wait *wait, float wait_us)
{
	wait->mean_us = wait_us;
	wait->samples = 1;
	wait->clear_samples = 0;
}

static enum ct_wait_change add(struct ct_wait *wait, float wait_us, double begun_us)
{
	float mean_us = wait->mean_us, hold_us = CT_MIN(HOLD_RATIO * wait_us, LONGEST_HOLD_US);

	if (mean_us == 0 && wait_us == 0)
		return CT_WAIT_UNCHANGED;
	if (wait_us > 0)
		wait->held_until_us = CT_MAX(wait->held_until_us, begun_us + hold_us);
	else if (wait->clear_samples == CLEAR_AFTER - 1 && begun_us < wait->held_until_us)
		return CT_WAIT_MAY_HAVE_ENDED;
	wait->clear_samples = wait_us > 0 ? 0 : wait->clear_samples + 1;
	if (wait_us > NEW_LOAD_RATIO * mean_us || wait->clear_samples == CLEAR_AFTER) {
		start(wait, wait_us);
		return CT_WAIT_CHANGED;
	}
	wait->samples += wait->samples < SAMPLES_IN_MEAN;
	wait->mean_us = mean_us + (wait_us - mean_us) / (float)wait->samples;
	return wait->clear_samples ? CT_WAIT_MAY_HAVE_ENDED : CT_WAIT_UNCHANGED;
}

/*
 * The wait that a sample shows, or 0. The host may have been slow to enqueue the copy. A copy
 * engine works meanwhile, but a kernel starts only when the host is done.
 */
static float wait_shown(const struct ct_wait_sample *sample)
{
	float alone_us = CT_MAX(sample->host_us, sample->expected_us);
	float usual_us = sample->queue == COPYTUNE_QUEUE_CE
				 ? USUAL_RATIO * alone_us
				 : CT_MAX(USUAL_RATIO * sample->expected_us,
					  sample->host_us + sample->expected_us);

	return sample->elapsed_us > usual_us + USUAL_US ? sample->elapsed_us - alone_us : 0;
}

/* A new wait in one of the two SM queues is assumed for the other too, until that is sampled. */
static void spread_change(struct ct_wait_estimate *estimate, const struct ct_wait *changed)
{
	struct ct_wait *other = changed == &estimate->sm ? &estimate->kernel : &estimate->sm;

	if (changed->mean_us > 0 ? other->mean_us == 0 : changed == &estimate->sm)
		start(other, changed->mean_us);
}

static enum ct_wait_change add_time_slice(struct ct_wait_estimate *estimate,
					  const struct ct_wait_sample *sample)
{
	float wait_us = -sample->elapsed_us > LEAST_TIME_SLICE_US ? -sample->elapsed_us : 0;
	enum ct_wait_change change = add(&estimate->time_slice, wait_us, sample->begun_us);

	if (change == CT_WAIT_CHANGED)
		ct_log("kernels now wait %.0f us for another process",
		       (double)estimate->time_slice.mean_us);
	return change;
}

static enum ct_wait_change add_queue_wait(struct ct_wait_estimate *estimate,
					  const struct ct_wait_sample *sample)
{
	struct ct_wait *wait = wait_in(estimate, sample->queue, sample->route);
	float wait_us = wait_shown(sample), longest_us = 0;
	enum ct_wait_change change;

	if (wait_us > 0 && sample->follows_own_work)
		return CT_WAIT_UNCHANGED;
	/* A long copy hides a short wait. */
	if (wait_us == 0 && wait->mean_us > 0 &&
	    (USUAL_RATIO - 1) * sample->expected_us > wait->mean_us + USUAL_US)
		return CT_WAIT_UNCHANGED;
	change = add(wait, wait_us, sample->begun_us);
	if (sample->queue != COPYTUNE_QUEUE_CE) {
		estimate->has_seen_sms = true;
		if (change == CT_WAIT_CHANGED)
			spread_change(estimate, wait);
	}
	ct_for_each_route(route)
		longest_us = CT_MAX(longest_us, estimate->ce[route].mean_us);
	estimate->ce[COPYTUNE_ROUTE_UNKNOWN].mean_us = longest_us;
	estimate->has_waits =
		longest_us > 0 || estimate->kernel.mean_us > 0 || estimate->sm.mean_us > 0;
	if (change == CT_WAIT_CHANGED)
		ct_log("%s copies of a stream now wait %.0f us for %s",
		       ct_word_name(&ct_routes, sample->route), (double)wait_us,
		       sample->queue == COPYTUNE_QUEUE_CE ? "the copy engine"
		       : wait == &estimate->sm            ? "the SMs"
							  : "room for the copy kernel");
	return change;
}

enum ct_wait_change ct_wait_estimate_add(struct ct_wait_estimate *estimate,
					 const struct ct_wait_sample *sample)
{
	bool started_late = sample->elapsed_us < -LEAST_TIME_SLICE_US;

	if (!sample->tests_time_slicing && !started_late)
		return add_queue_wait(estimate, sample);
	/* If the copy itself was delayed, a late start event does not show. */
	if (sample->queue != COPYTUNE_QUEUE_CE || sample->elapsed_us > LEAST_TIME_SLICE_US)
		return CT_WAIT_UNCHANGED;
	return add_time_slice(estimate, sample);
}

void ct_wait_estimate_fill_question(struct ct_wait_estimate *estimate,
				    struct copytune_question *question)
{
	float time_slice_us = estimate->time_slice.mean_us;

	for (int queue = 0; queue < COPYTUNE_QUEUES; queue++)
		question->wait_us[queue] = wait_in(estimate, queue, question->route)->mean_us +
					   (queue == COPYTUNE_QUEUE_CE ? 0 : time_slice_us);
	question->knows_waits =
		estimate->has_seen_sms || time_slice_us > 0 || question->goal != COPYTUNE_GOAL_BUSY;
}
