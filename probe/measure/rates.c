/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/rates.h"

#include <math.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "copy/host/cpu_copy.h"
#include "copy/host/pages.h"
#include "policy/store/rates.h"
#include "probe/fit/grid.h"

#define MOST_BYTES (16 * CT_MIB)
#define ROUNDS 3

/* A rate's rounds take only milliseconds, so a short load on the host can slow all of them. */
#define PASSES 2

struct buffers {
	struct ct_rig *rig;
	size_t bytes;
	char *device, *pinned;
	int file; /* in memory, with `bytes` in it */
};

static bool copy(const struct buffers *buffers, void *dst, const void *src)
{
	struct ct_rig *rig = buffers->rig;

	return ct_rig_call(rig, cuMemcpyAsync, dst, src, buffers->bytes, rig->stream) &&
	       ct_rig_call(rig, cuStreamSynchronize, rig->stream);
}

/* False if it failed. */
static bool do_work(const struct buffers *buffers, enum ct_rate rate, char *host)
{
	size_t bytes = buffers->bytes;

	switch (rate) {
	case CT_RATE_UPLOAD:
		return copy(buffers, buffers->device, host);
	case CT_RATE_REGISTER:
		return ct_cuda.cuMemHostRegister(host, bytes, 0) == CUDA_SUCCESS;
	case CT_RATE_MEMCPY:
		return memcpy(buffers->pinned, host, bytes);
	case CT_RATE_LONG_MEMCPY:
		ct_copy_past_cache(buffers->pinned, host, bytes);
		ct_copy_fence();
		return true;
	case CT_RATE_PREAD:
		return pread(buffers->file, buffers->pinned, bytes, 0) == (ssize_t)bytes;
	case CT_RATE_FILE_PAGES:
		for (size_t offset = 0; offset < bytes; offset += CT_LEAST_PAGE_BYTES)
			(void)((volatile char *)host)[offset];
		return true;
	default:
		return copy(buffers, host, buffers->device);
	}
}

static double time_work(const struct buffers *buffers, enum ct_rate rate, char *host)
{
	double time_us = -ct_now_us();

	if (!do_work(buffers, rate, host))
		return INFINITY;
	time_us += ct_now_us();
	if (rate == CT_RATE_REGISTER)
		ct_rig_call(buffers->rig, cuMemHostUnregister, host);
	return time_us;
}

/* Migrates the calling thread, unless its affinity mask has only one CPU. */
static void move_to_another_cpu(void)
{
	cpu_set_t allowed, others;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		return;
	others = allowed;
	CPU_CLR(sched_getcpu(), &others);
	if (sched_setaffinity(0, sizeof(others), &others) == 0)
		sched_setaffinity(0, sizeof(allowed), &allowed);
}

/* A job's pageable data is seldom in the cache, whereas a large cache holds all of the probe's. */
static double time_on_cold_memory(const struct buffers *buffers, enum ct_rate rate,
				  bool changes_cpu)
{
	struct ct_rig *rig = buffers->rig;
	double time_us[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		char *host = ct_buffer_next(&rig->destinations[CT_PAGEABLE_MEMORY], buffers->bytes);

		ct_copy_past_cache(host, rig->sources[CT_PAGEABLE_MEMORY].base, buffers->bytes);
		ct_copy_fence();
		if (changes_cpu)
			move_to_another_cpu();
		time_us[round] = time_work(buffers, rate, host);
	}
	return ct_median(time_us, ROUNDS);
}

/* Nothing is unmapped between rounds, or the next would get the same pages back from the cache. */
static double time_on_new_mappings(const struct buffers *buffers, enum ct_rate rate)
{
	int file = rate == CT_RATE_FILE_PAGES ? buffers->file : -1;
	double time_us[ROUNDS];
	char *hosts[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		char *host = mmap(NULL, buffers->bytes, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);

		if (rate == CT_RATE_HUGE_PAGES)
			madvise(host, buffers->bytes, MADV_HUGEPAGE);
		time_us[round] = host == MAP_FAILED ? INFINITY : time_work(buffers, rate, host);
		hosts[round] = host;
	}
	for (int round = 0; round < ROUNDS; round++)
		munmap(hosts[round], buffers->bytes);
	return ct_median(time_us, ROUNDS);
}

/* For the same reason, nothing is freed between rounds. */
static double time_allocations(const struct buffers *buffers)
{
	void *pinned[ROUNDS] = { NULL };
	double time_us[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		double start_us = ct_now_us();
		CUresult result = ct_cuda.cuMemHostAlloc(&pinned[round], buffers->bytes, 0);

		time_us[round] = result ? INFINITY : ct_now_us() - start_us;
	}
	for (int round = 0; round < ROUNDS; round++)
		if (isfinite(time_us[round]))
			ct_rig_call(buffers->rig, cuMemFreeHost, pinned[round]);
	return ct_median(time_us, ROUNDS);
}

/* Keeps the best rates so far in `gb_s`. New pages are timed by what they add to a download. */
static void time_pass(const struct buffers *all, double gb_s[CT_RATE_END])
{
	const unsigned on_new_pages = 1U << CT_RATE_NEW_PAGES | 1U << CT_RATE_HUGE_PAGES;
	const unsigned mapped = on_new_pages | 1U << CT_RATE_FILE_PAGES | 1U << CT_RATE_REGISTER;
	double time_us[CT_RATE_END];

	for (int rate = 0; rate < CT_RATE_END && !all->rig->failure; rate++) {
		struct buffers buffers = *all;

		if (rate == CT_RATE_ALLOC) {
			/* This is pinned on top of the rig's own buffers. */
			buffers.bytes = CT_MIN(buffers.bytes / 2,
					       ct_host_task_bytes(all->rig->config) / 2 / ROUNDS);
			time_us[rate] = time_allocations(&buffers);
		} else if (mapped & 1U << rate) {
			time_us[rate] = time_on_new_mappings(&buffers, rate);
		} else {
			time_us[rate] = time_on_cold_memory(&buffers, rate, false);
		}
		if (on_new_pages & 1U << rate)
			time_us[rate] = fmax(time_us[rate] - time_us[CT_RATE_DOWNLOAD], 1);
		gb_s[rate] = fmax(gb_s[rate], (double)buffers.bytes / 1e3 / time_us[rate]);
	}
}

/*
 * The driver's copies are about a quarter slower on a CPU that was idle just before. The passes ran
 * on a CPU that was busy. Jobs copy in both conditions, so this averages the two times.
 */
static void average_with_idle_cpus(const struct buffers *buffers, enum ct_rate rate, double *gb_s)
{
	double idle_gb_s = (double)buffers->bytes / 1e3 / time_on_cold_memory(buffers, rate, true);

	*gb_s = 2 / (1 / *gb_s + 1 / idle_gb_s);
}

static void time_all(const struct buffers *buffers, double gb_s[CT_RATE_END])
{
	for (int pass = 0; pass < PASSES; pass++)
		time_pass(buffers, gb_s);
	if (buffers->rig->failure)
		return;
	average_with_idle_cpus(buffers, CT_RATE_UPLOAD, &gb_s[CT_RATE_UPLOAD]);
	average_with_idle_cpus(buffers, CT_RATE_DOWNLOAD, &gb_s[CT_RATE_DOWNLOAD]);
}

void ct_measure_rates(struct ct_session *session, char text[CT_RATES_TEXT_BYTES])
{
	struct ct_rig *rig = session->rig;
	const struct ct_buffer *pattern = &rig->sources[CT_PAGEABLE_MEMORY];
	const struct ct_buffer *device = &rig->destinations[CT_DEVICE_MEMORY];
	const struct ct_buffer *pinned = &rig->destinations[CT_PINNED_MEMORY];
	size_t bytes = CT_MIN(CT_MIN(MOST_BYTES, ct_host_task_bytes(rig->config)),
			      CT_MIN(pattern->bytes, CT_MIN(device->bytes, pinned->bytes)));
	struct buffers buffers = { rig, bytes, device->base, pinned->base,
				   .file = memfd_create("copytune", MFD_CLOEXEC) };
	double gb_s[CT_RATE_END] = { 0 };

	if (bytes >= CT_HUGE_PAGE_BYTES &&
	    write(buffers.file, pattern->base, bytes) == (ssize_t)bytes)
		time_all(&buffers, gb_s);
	if (buffers.file >= 0)
		close(buffers.file);
	ct_rates_format(gb_s, text);
}
