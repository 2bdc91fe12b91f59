/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/rates.h"

#include <string.h>
#include <unistd.h>

#include "copy/host/cpu_copy.h"
#include "copy/host/pages.h"
#include "policy/store/rates.h"
#include "probe/fit/grid.h"

#define MOST_BYTES (16 * CT_MIB)
#define ROUNDS 3

struct buffers {
	struct ct_rig *rig;
	size_t bytes;
	char *device, *pinned;
	int file;    /* in memory, with `bytes` in it */
	char *fresh; /* mapped for one timing */
};

static void copy(const struct buffers *buffers, void *dst, const void *src)
{
	ct_rig_call(buffers->rig, cuMemcpyAsync, dst, src, buffers->bytes, buffers->rig->stream);
	ct_rig_call(buffers->rig, cuStreamSynchronize, buffers->rig->stream);
}

static void touch(volatile char *memory, size_t bytes, bool writes)
{
	for (size_t offset = 0; offset < bytes; offset += CT_LEAST_PAGE_BYTES) {
		if (writes)
			memory[offset] = 0;
		else
			(void)memory[offset];
	}
}

/* False if it failed. `allocated` gets pinned memory that is to be freed. */
static bool do_work(const struct buffers *buffers, enum ct_rate rate, void **allocated)
{
	size_t bytes = buffers->bytes;

	switch (rate) {
	case CT_RATE_UPLOAD:
		copy(buffers, buffers->device, buffers->fresh);
		return true;
	case CT_RATE_DOWNLOAD:
		copy(buffers, buffers->fresh, buffers->device);
		return true;
	case CT_RATE_ALLOC:
		return ct_cuda.cuMemHostAlloc(allocated, bytes, 0) == CUDA_SUCCESS;
	case CT_RATE_REGISTER:
		return ct_cuda.cuMemHostRegister(buffers->fresh, bytes, 0) == CUDA_SUCCESS;
	case CT_RATE_MEMCPY:
		memcpy(buffers->pinned, buffers->fresh, bytes);
		return true;
	case CT_RATE_PREAD:
		return pread(buffers->file, buffers->pinned, bytes, 0) == (ssize_t)bytes;
	default:
		touch(buffers->fresh, bytes, rate != CT_RATE_FILE_PAGES);
		return true;
	}
}

/* A job's data is seldom in the cache, whereas a large cache holds all of the probe's. */
static void write_past_cache(const struct buffers *buffers, char *memory)
{
	ct_copy_past_cache(memory, buffers->rig->sources[CT_PAGEABLE_MEMORY].base, buffers->bytes);
	ct_copy_fence();
}

static char *map(const struct buffers *buffers, enum ct_rate rate)
{
	bool is_file = rate == CT_RATE_FILE_PAGES;
	char *memory =
		mmap(NULL, buffers->bytes, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | (is_file ? 0 : MAP_ANONYMOUS), is_file ? buffers->file : -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	if (rate == CT_RATE_HUGE_PAGES)
		madvise(memory, buffers->bytes, MADV_HUGEPAGE);
	if (rate == CT_RATE_UPLOAD || rate == CT_RATE_DOWNLOAD || rate == CT_RATE_MEMCPY) {
		ct_pages_populate(memory, buffers->bytes);
		write_past_cache(buffers, memory);
	}
	if (rate == CT_RATE_MEMCPY || rate == CT_RATE_PREAD)
		write_past_cache(buffers, buffers->pinned);
	return memory;
}

/* 0 if it failed. */
static double measure_gb_s(struct buffers buffers, enum ct_rate rate)
{
	void *allocated = NULL;
	double time_us;
	bool is_done;

	/* This is pinned on top of the rig's own buffers. */
	if (rate == CT_RATE_ALLOC)
		buffers.bytes /= 2;
	buffers.fresh = map(&buffers, rate);
	if (!buffers.fresh)
		return 0;
	time_us = -ct_now_us();
	is_done = do_work(&buffers, rate, &allocated);
	time_us += ct_now_us();
	if (is_done && rate == CT_RATE_ALLOC)
		ct_rig_call(buffers.rig, cuMemFreeHost, allocated);
	if (is_done && rate == CT_RATE_REGISTER)
		ct_rig_call(buffers.rig, cuMemHostUnregister, buffers.fresh);
	munmap(buffers.fresh, buffers.bytes);
	return is_done ? (double)buffers.bytes / 1e3 / time_us : 0;
}

static void time_all(const struct buffers *buffers, double gb_s[CT_RATE_END])
{
	for (int rate = 0; rate < CT_RATE_END && !buffers->rig->failure; rate++) {
		double each_gb_s[ROUNDS];

		for (int round = 0; round < ROUNDS; round++)
			each_gb_s[round] = measure_gb_s(*buffers, rate);
		gb_s[rate] = ct_median(each_gb_s, ROUNDS);
	}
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
