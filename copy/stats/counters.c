/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/stats/counters.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "copy/batch/rows.h"
#include "copy/device_policy.h"
#include "copy/driver/driver.h"
#include "copy/host/pool.h"
#include "copy/start.h"
#include "copy/stats/own_summary.h"
#include "copy/stats/shared.h"
#include "copy/strategies/staged/staged.h"

/* How often a process that keeps copying says so. */
#define SPAN_STEP_US 10000

bool ct_is_counting;

/* One for each `copytune run`, then one for $COPYTUNE_SUMMARY, then NULL. */
static struct ct_counters *all_counters[CT_MAX_RUNS + 2];
static pid_t owner;
static _Atomic double next_span_step_us;

static atomic_bool has_policy;
static const struct ct_entry *entry;
static bool may_use_kernel;
static struct ct_host_rates rates;

#define for_each_counters(counters)                                                                \
	for (struct ct_counters **slot = all_counters, *counters; (counters = *slot); slot++)

void ct_counters_start(void)
{
	struct ct_shared *runs[CT_MAX_RUNS];
	int count = ct_shared_attach(runs, false);

	for (int i = 0; i < count; i++)
		all_counters[i] = &runs[i]->counters;
	all_counters[count] = ct_own_summary_start();
	if (ct_environment.only_observes)
		for_each_counters(counters)
			counters->is_observed = true;
	owner = getpid();
	ct_is_counting = all_counters[0];
}

static void add(atomic_ullong *count, unsigned long long amount)
{
	atomic_fetch_add_explicit(count, amount, memory_order_relaxed);
}

static unsigned long long to_ns(double time_us)
{
	return time_us > 0 ? (unsigned long long)(1e3 * time_us) : 0;
}

static void raise_to(atomic_ullong *most, unsigned long long value)
{
	for (unsigned long long before = *most;
	     before < value && !atomic_compare_exchange_weak(most, &before, value);)
		continue;
}

/* Extends the span in which this process has copied, up to now. */
static void extend_span(double now_us)
{
	static atomic_ullong own_last_ns;
	unsigned long long now_ns, before_ns;

	if (now_us < next_span_step_us)
		return;
	next_span_step_us = now_us + SPAN_STEP_US;
	if (getpid() != owner)
		return;
	now_ns = to_ns(ct_real_us());
	before_ns = atomic_exchange(&own_last_ns, now_ns);
	for_each_counters(counters) {
		atomic_compare_exchange_strong(&counters->first_ns, &(unsigned long long){ 0 },
					       now_ns);
		raise_to(&counters->last_ns, now_ns);
		add(&counters->spans_ns, before_ns ? now_ns - before_ns : 0);
	}
}

static void take_policy_once(void)
{
	const struct ct_view *view;
	CUdevice device = 0;

	ct_cuda.cuCtxGetDevice(&device);
	view = &ct_device_policy(device)->view;
	entry = view->entry;
	may_use_kernel = !(view->barred & 1U << COPYTUNE_STRATEGY_KERNEL);
	rates = ct_host_rates_of(entry);
	for_each_counters(counters)
		if (!atomic_exchange(&counters->has_rates, true))
			counters->rates = rates;
	extend_span(ct_now_us());
	ct_pool_budget(); /* the first call is not async-signal-safe */
	has_policy = true;
}

void ct_counters_take_policy(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (ct_is_counting && !has_policy)
		pthread_once(&once, take_policy_once);
}

static void add_call(struct ct_counts *counts, size_t bytes, double host_us)
{
	add(&counts->calls, 1);
	add(&counts->bytes, bytes);
	add(&counts->host_ns, to_ns(host_us));
}

static int size_class_of(size_t bytes)
{
	return bytes > 1 ? CT_MIN(64 - __builtin_clzll(bytes - 1), CT_SIZE_CLASSES - 1) : 0;
}

void ct_count_seen_call(const struct ct_seen_call *call)
{
	static atomic_ullong own_moving_ns;
	struct ct_estimate estimate = ct_estimate_call(&rates, call);
	size_t copies = CT_MAX(call->copies, 1);
	int size_class = size_class_of((call->bytes + copies - 1) / copies);

	add(&own_moving_ns, to_ns(estimate.moving_us));
	for_each_counters(counters) {
		struct ct_estimated_counts *cell =
			&counters->estimated[call->route][call->asked - 1][call->strategy - 1]
					    [size_class];

		add_call(&cell->counts, call->bytes, call->host_us);
		add(&cell->copies, call->copies);
		add(&cell->moving_ns, to_ns(estimate.moving_us));
		cell->saved_ns += (long long)(1e3 * estimate.saved_us);
		add(&counters->cpu_gain_ns, to_ns(estimate.cpu_gain_us));
		raise_to(&counters->busiest_ns, own_moving_ns);
	}
	extend_span(ct_now_us());
}

/* Blocks by index have no times of their own. */
static int timed_form(const struct ct_batch *batch, int route)
{
	int form = ct_question_about(batch, route).form;

	return ct_form_is_strided(form) ? form : COPYTUNE_FORM_BATCH;
}

struct ct_seen_call ct_describe_call(const struct ct_batch *batch, int route, int asked)
{
	struct ct_seen_call call = {
		route, asked, asked, batch->count, batch->total_bytes, .has_rows = batch->rows
	};

	ct_counters_take_policy();
	call.is_observed = ct_environment.only_observes;
	if (entry && route)
		call.times = entry->times[timed_form(batch, route)][route];
	return call;
}

static void count_estimated(const struct ct_batch *batch, int route, int asked, int strategy,
			    double host_us)
{
	struct ct_seen_call call = ct_describe_call(batch, route, asked);

	call.strategy = strategy;
	call.host_us = call.share_us = host_us;
	/* The threads are not known, so a long copy is taken to have had enough. */
	call.threads = call.bytes < CT_LONG_COPY_BYTES ? 1 : CT_MOST_THREADS;
	if (strategy == COPYTUNE_STRATEGY_STAGED && !call.is_observed)
		call.pages = ct_staged_page_state;
	ct_count_seen_call(&call);
}

void ct_count_call(const struct ct_batch *batch, int route, int asked, int strategy,
		   double start_us)
{
	static _Thread_local unsigned shard_and_one;
	double now_us = ct_now_us();

	if (batch->count != 1 || strategy != asked) {
		count_estimated(batch, route, asked, strategy, now_us - start_us);
		return;
	}
	if (!shard_and_one) {
		ct_counters_take_policy();
		shard_and_one = 1 + all_counters[0]->next_shard++ % CT_COUNTER_SHARDS;
	}
	for_each_counters(counters)
		add_call(&counters->quick[shard_and_one - 1][route][asked - 1]
					 [size_class_of(batch->total_bytes)],
			 batch->total_bytes, now_us - start_us);
	extend_span(now_us);
}

void ct_count_kernel_gain(const struct ct_batch *batch, int route, int asked)
{
	struct ct_seen_call call = ct_describe_call(batch, route, asked);

	if (!may_use_kernel)
		return;
	for_each_counters(counters)
		add(&counters->kernel_gain_ns,
		    to_ns(ct_estimate_strategy_us(&call, COPYTUNE_STRATEGY_KERNEL)));
}

void ct_count_context(void)
{
	for_each_counters(counters)
		counters->contexts++;
	ct_counters_take_policy();
}

void ct_counters_set_reason(const char *reason)
{
	for_each_counters(counters)
		if (!counters->has_reason && !atomic_exchange(&counters->has_reason, true))
			ct_error_set(&counters->reason, "%s", reason);
}
