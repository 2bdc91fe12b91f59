/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/rig.h"

#include <stdlib.h>

#include "base/format.h"
#include "base/quantity.h"
#include "copy/strategies/kernel/module.h"

/* Generated from kernels.cu; empty in a build without nvcc. */
extern const unsigned char ct_kernels_image[];
extern const size_t ct_kernels_image_bytes;

#ifndef CT_TOOLKIT
#define CT_TOOLKIT "none"
#endif

/* Below this for a source and a destination together, there is no sweep worth making. */
#define LEAST_MEMORY_BYTES (8 * CT_MIB)

/* For each millisecond of the time budget: the least budget gets 9 MiB, and 2 s get 187 MiB. */
#define HOST_TASK_BYTES_PER_MS (96 * CT_KIB)

struct ct_buffer *ct_rig_source(struct ct_rig *rig, int route)
{
	return &rig->sources[ct_route_table[route].source];
}

struct ct_buffer *ct_rig_destination(struct ct_rig *rig, int route)
{
	return &rig->destinations[ct_route_table[route].destination];
}

char *ct_buffer_next(struct ct_buffer *buffer, size_t bytes)
{
	size_t start = buffer->cursor + bytes <= buffer->bytes ? buffer->cursor : 0;

	buffer->cursor = start + bytes;
	return buffer->base + start;
}

size_t ct_host_task_bytes(const struct ct_config *config)
{
	size_t bytes = HOST_TASK_BYTES_PER_MS * (size_t)(config->time_budget_us / CT_MS);

	return CT_MIN(bytes, config->pinned_memory_bytes);
}

uint64_t ct_random(uint64_t *state)
{
	uint64_t value = *state += 0x9e3779b97f4a7c15ULL;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

bool ct_rig_note(struct ct_rig *rig, const char *call, CUresult result)
{
	if (result && !rig->failure) {
		rig->failure = result;
		rig->failed_call = call;
	}
	return !rig->failure;
}

int ct_rig_status(const struct ct_rig *rig, struct ct_error *error)
{
	switch (rig->failure) {
	case CUDA_SUCCESS:
		return 0;
	case CUDA_ERROR_OUT_OF_MEMORY:
		return ct_fail(error, EX_TEMPFAIL,
			       "too little memory is free (%s); try again when the GPU is idle",
			       rig->failed_call);
	case CUDA_ERROR_DEVICE_UNAVAILABLE:
		return ct_fail(error, EX_TEMPFAIL,
			       "it is in use, in exclusive mode; try again when it is idle");
	default:
		return ct_fail(error, EX_UNAVAILABLE,
			       "%s failed: %s (CUDA error %d); check nvidia-smi and the kernel log",
			       rig->failed_call, ct_result_text(rig->failure), rig->failure);
	}
}

bool ct_rig_launch(struct ct_rig *rig, enum ct_probe_kernel kernel, unsigned blocks,
		   CUstream stream, void *arguments)
{
	const CUlaunchConfig config = {
		.gridDimX = blocks,
		.gridDimY = 1,
		.gridDimZ = 1,
		.blockDimX = kernel == CT_GATE   ? 1
			     : kernel == CT_LOAD ? rig->sm_threads / CT_LOAD_BLOCKS_PER_SM
						 : CT_PROBE_THREADS,
		.blockDimY = 1,
		.blockDimZ = 1,
		.hStream = stream,
	};

	return !rig->failure &&
	       ct_rig_call(rig, cuLaunchKernelEx, &config, rig->kernels[kernel], &arguments, NULL);
}

void ct_rig_fill(struct ct_rig *rig, enum ct_memory memory, void *words, size_t bytes,
		 bool with_pattern)
{
	struct ct_fill_arguments fill = { words, bytes / sizeof(uint64_t), with_pattern };

	if (memory == CT_PAGEABLE_MEMORY) {
		for (uint64_t i = 0; i < fill.count; i++)
			fill.words[i] = with_pattern ? ct_pattern_word(i) : 0;
	} else if (ct_rig_launch(rig, CT_FILL, rig->resident_blocks, rig->stream, &fill)) {
		ct_rig_call(rig, cuStreamSynchronize, rig->stream);
	}
}

static int load_kernels(struct ct_rig *rig, struct ct_error *error)
{
	static const char *const names[CT_PROBE_KERNEL_END] = { [CT_FILL] = "ct_fill",
								[CT_CHECK] = "ct_check",
								[CT_GATE] = "ct_gate",
								[CT_LOAD] = "ct_load" };
	CUmodule code;
	CUresult result = ct_cuda.cuModuleLoadData(&code, ct_kernels_image);

	for (int i = 0; i < CT_PROBE_KERNEL_END && !result; i++)
		result = ct_module_function(code, names[i], &rig->kernels[i]);
	rig->target.context = &rig->context;
	rig->kernel_load_us = -ct_now_us();
	for (int strategy = 1; strategy < CT_STRATEGY_END && !result; strategy++)
		result = ct_strategy_prepare(strategy, &rig->context, true);
	rig->kernel_load_us += ct_now_us();
	if (result && result != CUDA_ERROR_OUT_OF_MEMORY)
		return ct_fail(error, EX_UNAVAILABLE,
			       "the kernels, built with CUDA %s, do not load: %s; build copytune "
			       "for this GPU with the CUDA %s toolkit, which matches the driver",
			       CT_TOOLKIT, ct_result_text(result),
			       ct_cuda_text(ct_cuda.version).text);
	ct_rig_note(rig, "loading the kernels", result);
	return ct_rig_status(rig, error);
}

static CUresult allocate(enum ct_memory memory, void **base, size_t bytes)
{
	if (memory == CT_DEVICE_MEMORY)
		return ct_cuda.cuMemAlloc(base, bytes);
	if (memory == CT_PINNED_MEMORY)
		return ct_cuda.cuMemHostAlloc(base, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
	return posix_memalign(base, 4096, bytes) ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

/* Makes a source and a destination, of as much of `bytes` together as can be had. */
static void make_buffers(struct ct_rig *rig, enum ct_memory memory, size_t bytes)
{
	CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
	bool needed = false;
	void *base = NULL;
	size_t half = 0;

	ct_for_each_route(route)
		needed |= rig->config->routes & 1U << route &&
			  (ct_route_table[route].source == memory ||
			   ct_route_table[route].destination == memory);
	if (rig->failure)
		return;
	/* memcpy is timed on every probe, whatever its routes. */
	if (!needed)
		bytes = ct_host_task_bytes(rig->config);
	for (; bytes >= LEAST_MEMORY_BYTES && result == CUDA_ERROR_OUT_OF_MEMORY; bytes /= 2) {
		half = bytes / 2 / CT_MIB * CT_MIB;
		result = allocate(memory, &base, 2 * half);
	}
	if (!ct_rig_note(rig,
			 memory == CT_DEVICE_MEMORY ? "allocating on the GPU"
						    : "allocating on the host",
			 result))
		return;
	rig->sources[memory] = (struct ct_buffer){ memory, base, half, 0 };
	rig->destinations[memory] = (struct ct_buffer){ memory, (char *)base + half, half, 0 };
	ct_rig_fill(rig, memory, base, half, true);
	ct_rig_fill(rig, memory, rig->destinations[memory].base, half, true);
}

static void make_tools(struct ct_rig *rig)
{
	int processors = 0, threads = 0;

	ct_rig_call(rig, cuDeviceGetAttribute, &processors,
		    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, rig->device);
	ct_rig_call(rig, cuDeviceGetAttribute, &threads,
		    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, rig->device);
	rig->sms = (unsigned)processors;
	rig->sm_threads = (unsigned)threads;
	rig->resident_blocks = rig->sms * (rig->sm_threads / CT_PROBE_THREADS);
	ct_rig_call(rig, cuStreamCreate, &rig->stream, CU_STREAM_NON_BLOCKING);
	ct_rig_call(rig, cuStreamCreate, &rig->load_stream, CU_STREAM_NON_BLOCKING);
	ct_rig_call(rig, cuEventCreate, &rig->start, 0);
	ct_rig_call(rig, cuEventCreate, &rig->stop, 0);
	ct_rig_call(rig, cuMemHostAlloc, (void **)&rig->mailbox, sizeof(*rig->mailbox),
		    CU_MEMHOSTALLOC_DEVICEMAP);
	ct_rig_call(rig, cuMemAlloc, (void **)&rig->scratch, sizeof(*rig->scratch));
	ct_rig_fill(rig, CT_DEVICE_MEMORY, rig->scratch, sizeof(*rig->scratch), false);
}

int ct_rig_open(struct ct_rig **opened, int ordinal, const struct ct_config *config,
		struct ct_error *error)
{
	struct ct_rig *rig = *opened = calloc(1, sizeof(*rig));
	size_t free_bytes = 0, total_bytes;
	int status;

	if (!rig)
		return ct_fail_memory(error);
	rig->config = config;
	rig->view.threshold = COPYTUNE_DEFAULT_THRESHOLD;
	if (ct_kernels_image_bytes == 0)
		return ct_fail(error, EX_UNAVAILABLE,
			       "this copytune was built without nvcc, so it cannot measure; build "
			       "it with './bootstrap probe'");
	if (!ct_rig_call(rig, cuDeviceGet, &rig->device, ordinal) ||
	    !ct_rig_call(rig, cuDevicePrimaryCtxRetain, &rig->context.handle, rig->device) ||
	    !ct_rig_call(rig, cuCtxPushCurrent, rig->context.handle) ||
	    !ct_rig_call(rig, cuCtxGetId, rig->context.handle, &rig->context.id))
		return ct_rig_status(rig, error);
	status = load_kernels(rig, error);
	if (status)
		return status;

	make_tools(rig);
	ct_rig_call(rig, cuMemGetInfo, &free_bytes, &total_bytes);
	make_buffers(rig, CT_DEVICE_MEMORY, CT_MIN(config->device_memory_bytes, free_bytes / 2));
	make_buffers(rig, CT_PINNED_MEMORY, config->pinned_memory_bytes);
	make_buffers(rig, CT_PAGEABLE_MEMORY, config->pinned_memory_bytes);
	return ct_rig_status(rig, error);
}

void ct_rig_close(struct ct_rig *rig)
{
	CUcontext popped;

	if (!rig)
		return;
	/* The context takes its streams, kernels and memory with it. */
	if (rig->context.handle) {
		ct_cuda.cuCtxPopCurrent(&popped);
		ct_cuda.cuDevicePrimaryCtxRelease(rig->device);
	}
	free(rig->sources[CT_PAGEABLE_MEMORY].base);
	free(rig);
}

void ct_rig_follow(struct ct_rig *rig, struct ct_view view)
{
	rig->view = view;
	ct_for_each_route(route)
		if (view.entry)
			rig->staging[route] = view.entry->staging[route];
}
