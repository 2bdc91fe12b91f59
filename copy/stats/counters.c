/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/stats/counters.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/output.h"
#include "copy/driver/driver.h"
#include "copy/stats/shared.h"
#include "copy/stats/trace.h"

bool ct_is_counting;

/* One for each `copytune run`, then `own` for $COPYTUNE_SUMMARY, then NULL. */
static struct ct_counters *all_counters[CT_MAX_RUNS + 2], *own;
static struct ct_path summary_folder; /* "" for standard error */
static pid_t owner;

#define for_each_counters(counters)                                                                \
	for (struct ct_counters **slot = all_counters, *counters; (counters = *slot); slot++)

static struct ct_counters *open_own(const char *where)
{
	bool is_wanted = true, is_relative;
	struct ct_path here = { "" };

	if (ct_text_to_bool(where, &is_wanted))
		return is_wanted ? calloc(1, sizeof(struct ct_counters)) : NULL;
	/* The program may change its folder before it exits. */
	is_relative = *where != '/' && getcwd(here.text, sizeof(here.text) / 2);
	snprintf(summary_folder.text, sizeof(summary_folder.text), "%.2048s%s%.1900s", here.text,
		 is_relative ? "/" : "", where);
	return calloc(1, sizeof(struct ct_counters));
}

void ct_counters_start(void)
{
	const char *summary = secure_getenv("COPYTUNE_SUMMARY");
	struct ct_shared *runs[CT_MAX_RUNS];
	int count = ct_shared_attach(runs, false);

	for (int i = 0; i < count; i++)
		all_counters[i] = &runs[i]->counters;
	all_counters[count] = own = summary && *summary ? open_own(summary) : NULL;
	if (ct_environment_switch(CT_OBSERVE_VARIABLE, false))
		for_each_counters(counters) counters->is_observed = true;
	owner = getpid();
	ct_is_counting = all_counters[0];
}

static void add(atomic_ullong *count, unsigned long long amount)
{
	atomic_fetch_add_explicit(count, amount, memory_order_relaxed);
}

static void add_call(struct ct_counts *counts, size_t copies, size_t bytes, double host_us)
{
	add(&counts->calls, 1);
	add(&counts->copies, copies);
	add(&counts->bytes, bytes);
	add(&counts->host_ns, (unsigned long long)(1e3 * host_us));
}

static int size_class_of(size_t bytes)
{
	return bytes > 1 ? CT_MIN(64 - __builtin_clzll(bytes - 1), CT_SIZE_CLASSES - 1) : 0;
}

void ct_count_call(const struct ct_batch *batch, int route, int asked, int strategy,
		   double start_us)
{
	static _Thread_local unsigned shard_and_one;
	double host_us = ct_now_us() - start_us;
	size_t mean_bytes =
		batch->count ? (batch->total_bytes + batch->count - 1) / batch->count : 0;
	int size_class = size_class_of(mean_bytes);

	for_each_counters(counters)
	{
		struct ct_counts *counts;

		if (!shard_and_one)
			shard_and_one = 1 + counters->next_shard++ % CT_COUNTER_SHARDS;
		counts = &counters->cells[shard_and_one - 1][route][asked - 1][strategy - 1]
					 [size_class];
		add_call(counts, batch->count, batch->total_bytes, host_us);
	}
}

void ct_count_host_call(enum ct_host_call call, size_t bytes, bool is_tuned, double start_us)
{
	double host_us = ct_now_us() - start_us;
	size_t copies = call == CT_HOST_MEMCPY || call == CT_HOST_PREAD;

	for_each_counters(counters)
	{
		add_call(&counters->host_cells[call][is_tuned][size_class_of(bytes)], copies, bytes,
			 host_us);
	}
}

void ct_count_context(CUdevice device)
{
	for_each_counters(counters)
	{
		counters->contexts++;
		if (atomic_exchange(&counters->has_gpu, true))
			continue;
		ct_cuda.cuDeviceGetName(counters->gpu.name, sizeof(counters->gpu.name) - 1, device);
		counters->gpu.cuda = ct_cuda.version;
	}
}

void ct_counters_set_reason(const char *reason)
{
	for_each_counters(counters) if (!counters->has_reason &&
					!atomic_exchange(&counters->has_reason, true))
		ct_error_set(&counters->reason, "%s", reason);
}

/* A folder may be shared by several hosts. */
static int write_summary(const struct ct_trace *trace, struct ct_error *error)
{
	char host[HOST_NAME_MAX + 1] = "";
	struct ct_path path;

	gethostname(host, sizeof(host) - 1);
	snprintf(path.text, sizeof(path.text), "%.3950s/copytune-%s-%d.csv", summary_folder.text,
		 host, owner);
	ct_output_make_folders(path.text);
	return ct_trace_write(trace, path.text, error);
}

/* A forked child has a copy of the counts, which are not its own. */
__attribute__((destructor)) static void sum_up(void)
{
	struct ct_trace trace = { 0 };
	struct ct_error error;
	int status;

	if (!own || getpid() != owner)
		return;
	status = ct_trace_from_counters(own, &trace, &error);
	if (status == 0 && *summary_folder.text)
		status = write_summary(&trace, &error);
	else if (status == 0)
		ct_trace_print(&trace);
	if (status)
		ct_notice("COPYTUNE_SUMMARY: %s", error.message);
	free(trace.rows);
}
