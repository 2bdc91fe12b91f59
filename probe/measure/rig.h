/* SPDX-License-Identifier: Apache-2.0 */
/* One GPU set up for measuring: its context, streams, buffers and kernels. */
#pragma once

#include "base/clock.h"
#include "copy/driver/driver.h"
#include "copy/strategies/staged/staged.h"
#include "policy/store/config.h"
#include "policy/view.h"
#include "probe/measure/kernels.h"

/* The most entries that can be laid out at once, over all the batches in flight. */
#define CT_RIG_ENTRIES 16384

/* A block holds at most 1,024 threads, so it takes two to fill an SM. */
#define CT_LOAD_BLOCKS_PER_SM 2

/* Batches take their turns along a buffer, so that none finds its bytes in the L2 cache. */
struct ct_buffer {
	enum ct_memory memory;
	char *base;
	size_t bytes, cursor;
};

enum ct_probe_kernel {
	CT_FILL,
	CT_CHECK,
	CT_GATE,
	CT_LOAD,
	CT_PROBE_KERNEL_END,
};

struct ct_rig {
	struct ct_view view; /* chooses the strategies of a staged batch's chunks */
	struct ct_steps staging[CT_ROUTE_END];
	bool is_in_run;        /* the copy follows another at once, and so finds helpers awake */
	bool compares_threads; /* so staging must keep to the number that it is given */
	struct ct_staging_plan staging_plan;
	const struct ct_config *config;
	CUdevice device;
	struct ct_context context;
	CUstream stream, load_stream;
	CUevent start, stop;

	struct ct_target target; /* on `stream`, prepared for every strategy */
	CUfunction kernels[CT_PROBE_KERNEL_END];
	double kernel_load_us;
	unsigned link_blocks; /* for copies beside the load, or 0 */
	unsigned sms, sm_threads;
	unsigned resident_blocks; /* how many blocks of a probe kernel fill the GPU */
	struct ct_mailbox *mailbox;
	struct ct_scratch *scratch;
	uint32_t load_round;

	/* Sources hold the pattern. */
	struct ct_buffer sources[CT_MEMORY_END], destinations[CT_MEMORY_END];
	void *dsts[CT_RIG_ENTRIES];
	const void *srcs[CT_RIG_ENTRIES];
	struct ct_strided strided;

	uint64_t random; /* for ct_random() */

	/* The first failure. After it nothing that is measured counts, and loops give up. */
	CUresult failure;
	const char *failed_call;
};

/* CUDA must be initialised. Close the rig whether or not this succeeds. */
int ct_rig_open(struct ct_rig **opened, int ordinal, const struct ct_config *config,
		struct ct_error *error);
void ct_rig_close(struct ct_rig *rig);

/* Has staged batches go as a client with this view would send them. */
void ct_rig_follow(struct ct_rig *rig, struct ct_view view);

/* Notes a call's result, and returns whether all is still well. */
bool ct_rig_note(struct ct_rig *rig, const char *call, CUresult result);
#define ct_rig_call(rig, call, ...) ct_rig_note(rig, #call, ct_cuda.call(__VA_ARGS__))

/* 0, or the first failure as an error. */
int ct_rig_status(const struct ct_rig *rig, struct ct_error *error);

bool ct_rig_launch(struct ct_rig *rig, enum ct_probe_kernel kernel, unsigned blocks,
		   CUstream stream, void *arguments);

/* Writes the pattern or zeros over whole words, and waits until that is done. */
void ct_rig_fill(struct ct_rig *rig, enum ct_memory memory, void *words, size_t bytes,
		 bool with_pattern);

struct ct_buffer *ct_rig_source(struct ct_rig *rig, int route);
struct ct_buffer *ct_rig_destination(struct ct_rig *rig, int route);

/* The next `bytes` along the buffer, which must hold that many. */
char *ct_buffer_next(struct ct_buffer *buffer, size_t bytes);

/* The most pinned memory with which pinning and memcpy are timed. A short budget gets less. */
size_t ct_host_task_bytes(const struct ct_config *config);

/* The next of a repeatable series (splitmix64). */
uint64_t ct_random(uint64_t *state);
