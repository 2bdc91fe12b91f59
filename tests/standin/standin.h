/* SPDX-License-Identifier: Apache-2.0 */
/* The insides of the stand-in libcuda.so.1. One lock covers all of it. */
#pragma once

#include <stdint.h>

#include "probe/measure/kernels.h"
#include "tests/standin/calls.h"
#include "tests/standin/scenario.h"

#pragma GCC visibility push(hidden)

#define SM_COUNT 132
#define THREADS_PER_SM 2048
#define HIGHEST_PRIORITY (-5)

/* driver.c */

int lock_driver(void);
void unlock_driver(const int *unused);
/* False in a signal handler that has interrupted the driver, and in a forked child. */
bool can_lock_driver(void);
bool is_initialised(void);
int cuda_version(void);

#define LOCK() __attribute__((cleanup(unlock_driver), unused)) const int held = lock_driver()

#define REQUIRE(condition, error)                                                                  \
	do {                                                                                       \
		if (!(condition))                                                                  \
			return (error);                                                            \
	} while (0)

#define ENTER()                                                                                    \
	LOCK();                                                                                    \
	REQUIRE(is_initialised(), CUDA_ERROR_NOT_INITIALIZED)

#define ENTER_DEVICE(ordinal)                                                                      \
	ENTER();                                                                                   \
	REQUIRE(gpu_at(ordinal), CUDA_ERROR_INVALID_DEVICE)

#define ENTER_CONTEXT()                                                                            \
	ENTER();                                                                                   \
	REQUIRE(current_context(), CUDA_ERROR_INVALID_CONTEXT)

/* Crashes, hangs or waits, if the scenario has that happen at `moment`. */
void misbehave(const char *moment, int gpu);

/* Whether the scenario has `what` fail for lack of memory now. */
bool is_starved(const char *what);

/* device.c */

struct gpu {
	int index; /* physical */
	CUdevice ordinal;
	size_t free_bytes;
	double sm_gb_s, link_gb_s, crossover_bytes, noise;
	bool flag_works, time_sliced, moves_late, has_one_connection, has_other_process;
	const char *wrong;

	const struct work *load; /* the ct_load that fills the SMs now */
	uint64_t sms_free_ns, copy_end_ns;
	uint64_t ce_free_ns[2]; /* one engine serves uploads, and one all else */
};

CUresult find_gpus(void);
struct gpu *gpu_at(CUdevice ordinal);

/* timeline.c */

enum work_kind {
	CE_WORK,
	SM_WORK,
	URGENT_SM_WORK,
	GATE,
	LOAD,
	EVENT,
	HOST_FUNCTION,
	WAIT
};

/* The GPU's queues. With one connection, all streams' work in one begins in the order it came. */
enum channel {
	NO_CHANNEL,
	COMPUTE_CHANNEL,
	UPLOAD_CHANNEL,
	DOWNLOAD_CHANNEL,
	HOST_CHANNEL,
};

struct work {
	enum work_kind kind;
	uint64_t duration_ns; /* of a gate or a load, the longest */
	uint64_t block_ns;
	struct ct_mailbox *mailbox;
	CUevent event;
	unsigned records; /* of the event that is waited for */
	bool is_upload;
	void (*function)(void *);
	void *argument;

	enum channel channel;
	uint64_t number; /* in the order of submission */
	bool was_behind, begun;
	uint64_t ready_ns, start_ns, end_ns;
};

struct CUevent_st {
	bool is_timed;
	unsigned records, completed;
	uint64_t time_ns;
};

#define QUEUE_LENGTH 1024

struct CUstream_st {
	CUcontext context;
	const char *name;
	unsigned flags;
	CUgraph capture;

	struct work queue[QUEUE_LENGTH];
	size_t first, count;
	uint64_t free_ns;
	enum channel last_channel;
	CUstream next_busy;
};

void start_clock(void);
void spend_ns(double host_ns);
/* Blocks the caller while the stream's queue is full. */
void enqueue(CUstream stream, struct work work);
void wait_for_stream(CUstream stream);
void wait_for_event(CUevent event);
void wait_for_context(CUcontext context);

/* context.c */

struct CUctx_st {
	struct gpu *gpu;
	unsigned long long id; /* 0 while inactive */
	int references;
	CUcontext primary; /* of a green context, else NULL */
	bool has_copied;
	CUresult fault; /* a kernel's, which lasts until a reset */
	struct CUstream_st legacy, per_thread;
};

CUcontext current_context(void);

/* The context that owns what is made in this one. */
static inline CUcontext owner_of(CUcontext context)
{
	return context && context->primary ? context->primary : context;
}

/* stream.c */

/* Replaces a default stream's handle with the current context's stream. */
CUresult find_stream(CUstream *stream);

#define ENTER_STREAM(stream)                                                                       \
	ENTER();                                                                                   \
	const CUresult not_found = find_stream(&(stream));                                         \
	REQUIRE(!not_found, not_found)

/*
 * Moves the bytes at once, which keeps the stream's order, or adds the move to the graph that is
 * being captured. The time that it takes is a matter for enqueue(). Under `late` the move waits
 * for its turn on the stream.
 */
void move_bytes(CUstream stream, const char *strategy, void *dst, const void *src, size_t bytes);

/* Whether a capture forbids this thread to pin or unpin memory. That capture is then invalid. */
bool breaks_capture(void);

/* In pieces so short that a preloaded memmove() passes them on. */
void move_plainly(void *dst, const void *src, size_t bytes);

/* Tells move_bytes() that the client is the probe, which looks only at what it has zeroed. */
extern bool only_into_zeros;

/* memory.c */

enum memory_kind {
	PAGEABLE,
	DEVICE,
	PINNED,
	REGISTERED,
	MANAGED
};

/* Zeroed memory that is never freed. */
void *keep(size_t bytes);
enum memory_kind kind_of(const void *address);
/* In a registered block, or pinned and too small to be one of the probe's own buffers. */
bool is_staging_slot(const void *address);
/* False for a range that starts in one of the driver's allocations and runs out of it. */
bool is_whole(const void *address, size_t bytes);
bool is_aliased(const void *address);
/* Where the bytes are that a kernel finds at `address`; NULL if it may not touch them all. */
void *kernel_view(CUcontext context, uintptr_t address, size_t bytes, bool writes);
void free_memory_of(CUcontext context);

/* memcpy.c */

struct traffic {
	size_t count, bytes;
	enum memory_kind dst, src; /* of the last entry */
};

static inline bool is_host_to_host(enum memory_kind dst, enum memory_kind src)
{
	return dst != DEVICE && dst != MANAGED && src != DEVICE && src != MANAGED;
}

/* Counts a copy call, and says whether the scenario has it fail. */
bool is_to_fail(void);

/* Earlier host functions may write the source of a copy between host memory. */
void wait_if_on_host(CUstream stream, const void *dst, const void *src);

/* Logs a copy; the first in a context is a moment at which to misbehave. */
void note_copy(CUstream stream, const char *strategy, const struct traffic *traffic);

/* forms.c */

/* What cuGetProcAddress gives for a copy call, or NULL. */
void *find_form(const char *wanted, int cuda, bool is_per_thread);

/* cost.c */

/* Spends the time for a source whose last page is not mapped yet. Call it before the copy. */
void charge_unmapped(const void *src, size_t bytes);

/* Each spends the host's time and enqueues the device's. */
void charge_single(CUstream stream, const struct traffic *traffic);
void charge_batch(CUstream stream, const struct traffic *traffic, bool overlap);
void charge_copy_kernel(CUstream stream, const struct traffic *traffic, size_t table_bytes,
			bool urgent, unsigned blocks);
void charge_launch(CUstream stream, struct work work);

/* kernels.c */

struct launch {
	const CUlaunchConfig *config;
	CUstream stream;
	const void *argument;
	size_t argument_bytes;
	bool urgent;
};

struct kernel {
	const char *name;
	size_t argument_bytes;
	bool (*run)(const struct launch *launch);
};

const struct kernel *find_kernel(const char *name);

#pragma GCC visibility pop
