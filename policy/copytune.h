/* SPDX-License-Identifier: Apache-2.0 */
/*
 * libcopytune: how this host should copy, as `copytune probe` measured it.
 *
 * The first lookup reads the policy file. No lookup fails. Without a usable policy the answer comes
 * from the fixed rule: "prefer overlap when every copy is at most 128 KiB".
 *
 * Every function is thread-safe and fork-safe, and does not change errno. Lookups after the first
 * do no I/O, take no lock and allocate nothing. The exception is a lookup by ordinal before the
 * process has initialised CUDA: the GPU is not known then, so each such lookup asks the driver.
 *
 * The library identifies a GPU through the driver that the process has loaded. It never loads or
 * initialises CUDA itself.
 */
#ifndef COPYTUNE_H
#define COPYTUNE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The threshold of the fixed rule, in bytes. */
#define COPYTUNE_DEFAULT_THRESHOLD 131072

/*
 * In place of a CUDA ordinal: the host as a whole. Among the GPUs on which the overlap flag has an
 * effect, the GPU with the lowest threshold answers.
 */
#define COPYTUNE_ANY_DEVICE (-1)

/* The value of cudaMemcpyFlagPreferOverlapWithCompute. */
#define COPYTUNE_FLAG_OVERLAP 1U

/* Later releases may append to every enumeration in this file. */

/* The kinds of memory that a copy reads and writes. */
enum copytune_route {
	COPYTUNE_ROUTE_UNKNOWN, /* or none of the others: managed, peer, host to host */
	COPYTUNE_ROUTE_D2D,
	COPYTUNE_ROUTE_H2D, /* from pinned host memory */
	COPYTUNE_ROUTE_D2H, /* to pinned host memory */
	COPYTUNE_ROUTE_PAGEABLE_H2D,
	COPYTUNE_ROUTE_PAGEABLE_D2H,
};

/* What the choice should optimise. */
enum copytune_goal {
	COPYTUNE_GOAL_DEFAULT,    /* the host's goal, if set; else latency, including known waits */
	COPYTUNE_GOAL_LATENCY,    /* one batch on an idle GPU */
	COPYTUNE_GOAL_THROUGHPUT, /* batches back to back */
	COPYTUNE_GOAL_BUSY,       /* one batch beside compute that fills the GPU */
};

/* The ways to make a batch of copies. */
enum copytune_strategy {
	COPYTUNE_STRATEGY_LOOP = 1, /* a cudaMemcpyAsync for each copy */
	COPYTUNE_STRATEGY_BATCH,    /* cudaMemcpyBatchAsync, default flags */
	COPYTUNE_STRATEGY_OVERLAP,  /* cudaMemcpyBatchAsync, COPYTUNE_FLAG_OVERLAP */
	COPYTUNE_STRATEGY_KERNEL,   /* the copy kernel of libcopytune-cuda */
	COPYTUNE_STRATEGY_STAGED,   /* since 1.1: through pinned buffers of libcopytune-cuda */
};

/* Where a threshold comes from. */
enum copytune_source {
	COPYTUNE_SOURCE_DEFAULT = 1, /* the fixed rule; copytune_reason() says why */
	COPYTUNE_SOURCE_MEASURED,    /* this GPU, under this CUDA version */
	COPYTUNE_SOURCE_SAME_MODEL,  /* another GPU of the same name, under this CUDA version */
	COPYTUNE_SOURCE_SET,         /* set by a person, in the policy or the configuration */
	COPYTUNE_SOURCE_ENVIRONMENT, /* $COPYTUNE_THRESHOLD */
};

/* Restrictions. If one rules out the best strategy, the faster of BATCH and OVERLAP is chosen. */
#define COPYTUNE_NO_KERNEL 0x1U
#define COPYTUNE_NO_LOOP 0x2U /* on pageable routes a loop can block the caller */
#define COPYTUNE_FLAGS_ONLY (COPYTUNE_NO_KERNEL | COPYTUNE_NO_LOOP)

/*
 * Looks up the largest single device-to-device copy that should carry the overlap flag. For a
 * batch use copytune_flags(), because the better flag also depends on the number of copies.
 *
 * device: a CUDA ordinal, or COPYTUNE_ANY_DEVICE
 *
 * Returns: a size in bytes. 0 means that no copy should carry the flag, and SIZE_MAX every copy.
 * Since: 1.0
 */
size_t copytune_threshold(int device);

/*
 * Chooses cudaMemcpyAttributes.flags for a batch, by the device-to-device measurements and the
 * default goal.
 *
 * device: a CUDA ordinal, or COPYTUNE_ANY_DEVICE
 * sizes: the size of each copy in bytes; empty copies do not count. May be NULL if `count` is 0.
 * count: the number of elements in `sizes`
 *
 * Returns: COPYTUNE_FLAG_OVERLAP or 0.
 * Since: 1.0
 */
unsigned copytune_flags(int device, const size_t *sizes, size_t count);

/*
 * Chooses the strategy for a batch of copies that all have the same size.
 *
 * device: a CUDA ordinal, or COPYTUNE_ANY_DEVICE
 * route: the kinds of memory; a value that this release does not know counts as UNKNOWN
 * goal: what to optimise; a value that this release does not know counts as DEFAULT
 * count: the number of copies
 * bytes: the size of each copy
 * restrictions: 0, or COPYTUNE_NO_* bits
 *
 * Returns: LOOP, BATCH, OVERLAP or KERNEL. Only copytune_ask() names any other strategy.
 * Since: 1.0
 */
enum copytune_strategy copytune_choose(int device, enum copytune_route route,
				       enum copytune_goal goal, size_t count, size_t bytes,
				       unsigned restrictions);

/*
 * Chooses the strategy for a batch of copies that differ in size.
 *
 * device: a CUDA ordinal, or COPYTUNE_ANY_DEVICE
 * route: the kinds of memory; a value that this release does not know counts as UNKNOWN
 * goal: what to optimise; a value that this release does not know counts as DEFAULT
 * count: the number of copies that are not empty
 * total_bytes: the sum of their sizes
 * largest_bytes: the size of the largest copy
 * restrictions: 0, or COPYTUNE_NO_* bits
 *
 * Returns: LOOP, BATCH, OVERLAP or KERNEL. Only copytune_ask() names any other strategy.
 * Since: 1.0
 */
enum copytune_strategy copytune_choose_uneven(int device, enum copytune_route route,
					      enum copytune_goal goal, size_t count,
					      size_t total_bytes, size_t largest_bytes,
					      unsigned restrictions);

/* Since 1.1. What a copy has to wait for when other streams are at work. */
enum copytune_queue {
	COPYTUNE_QUEUE_KERNEL, /* an SM, at the highest priority: until one block ends */
	COPYTUNE_QUEUE_SM,     /* an SM, at the stream's priority: until whole kernels end */
	COPYTUNE_QUEUE_CE,     /* the copy engine that serves the route */
	COPYTUNE_QUEUES,
};

/* Since 1.1. How the copies are given. For strided ones, the loop is the driver's 2D call. */
enum copytune_form {
	COPYTUNE_FORM_BATCH,          /* addresses, or indices that the host can read */
	COPYTUNE_FORM_STRIDED,        /* the rows of a 2D copy, with gaps only on the device */
	COPYTUNE_FORM_HOST_STRIDED,   /* the same with gaps in host memory */
	COPYTUNE_FORM_DEVICE_INDEXED, /* indices on the device */
};

/* Since 1.1. The input of copytune_ask(). Later releases may append members. */
struct copytune_question {
	size_t size; /* of this struct; set by the caller */
	int device;  /* a CUDA ordinal, or COPYTUNE_ANY_DEVICE */
	enum copytune_route route;
	enum copytune_goal goal;
	unsigned strategies; /* the bit 1U << s for each strategy s that the caller can run */
	int may_block;       /* a strategy may block the caller until the copy is done */
	size_t count, total_bytes, largest_bytes; /* of the copies that are not empty */
	enum copytune_form form;
	int is_unaligned; /* for a single copy: an address or the size is not a multiple of 16 */

	/* What the GPU is doing now. The last two members count only if `knows_waits` is set. */
	int knows_waits;
	int shares_link;                /* another stream is copying the other way */
	float wait_us[COPYTUNE_QUEUES]; /* how long a copy would wait in each queue */
};

/* Since 1.1. The output of copytune_ask(). Later releases may append members. */
struct copytune_answer {
	size_t size; /* of this struct; set by the caller */
	enum copytune_strategy strategy;
	enum copytune_queue queue; /* in which that strategy waits */
	int weighs_waits;          /* whether waits can change answers for this device and goal */
	unsigned suited_routes;    /* if the route is unknown: 1U << r for each route r it suits */
	unsigned generation;       /* changes when a reload changes the policy */

	/* Each is 0 where the policy does not say. */
	float time_us;        /* the time of the copies on an idle GPU */
	float cost_us;        /* time_us, plus the wait, plus what other streams lose */
	float kernel_load_us; /* the time to load the copy kernel on an idle GPU */
	unsigned link_blocks; /* beside other work: the most blocks the kernel should use */
	unsigned threads;     /* for STAGED: the threads that copy, including the caller */
	size_t chunk_bytes;   /* for STAGED: the size of each transfer over the link */

	/* Since 1.2. Which rule made the choice: a static phrase for people, and never NULL. */
	const char *reason;
};

/*
 * Chooses a strategy for copies of any form, given what other streams are doing, and says what it
 * costs and why it was chosen. Each struct is read or written only up to its `size`.
 *
 * question: the copies and the caller's limits. Members beyond its `size` count as 0.
 * answer: set its `size` before the call. Members that this release does not know are set to 0.
 *
 * Returns: nothing. If none of the caller's strategies can make the copies, the answer is LOOP.
 * Since: 1.1
 */
void copytune_ask(const struct copytune_question *question, struct copytune_answer *answer);

/* Since 1.2. Work on host memory that several threads can share. */
enum copytune_host_task {
	COPYTUNE_HOST_PIN = 1, /* making the pages of pinned memory */
	COPYTUNE_HOST_MEMCPY,  /* a memcpy() into or out of pinned memory */
	COPYTUNE_HOST_MAPPED,  /* staging an upload from a file that has just been mapped */
};

/*
 * Looks up how many threads should pin or copy an amount of host memory.
 *
 * device: a CUDA ordinal, or COPYTUNE_ANY_DEVICE
 * task: the work; a value that this release does not know gets 0
 * bytes: the size of the allocation or the copy
 *
 * Returns: the threads, including the caller, or 0 to leave the work to the driver or the C
 * library. That is also the answer where nothing was measured. For MEMCPY the answer is never 1.
 * MAPPED is for an upload that would not be staged if its source were heap memory.
 * Since: 1.2
 */
unsigned copytune_host_threads(int device, enum copytune_host_task task, size_t bytes);

/*
 * Looks up the goal that COPYTUNE_GOAL_DEFAULT stands for on this host.
 *
 * Returns: the goal in the host's configuration, or else COPYTUNE_GOAL_LATENCY.
 * Since: 1.0
 */
enum copytune_goal copytune_default_goal(void);

/*
 * Says where the value of copytune_threshold() comes from.
 *
 * device: a CUDA ordinal, or COPYTUNE_ANY_DEVICE
 *
 * Returns: the source. For COPYTUNE_SOURCE_DEFAULT, copytune_reason() says why.
 * Since: 1.0
 */
enum copytune_source copytune_threshold_source(int device);

/*
 * Says why the device gets the fixed rule, or why a policy file or $COPYTUNE_THRESHOLD was
 * ignored. The reason for a single choice is in struct copytune_answer.
 *
 * device: a CUDA ordinal, or COPYTUNE_ANY_DEVICE
 *
 * Returns: a text for people that is valid until the process ends, or NULL if neither is the case.
 * Since: 1.0
 */
const char *copytune_reason(int device);

/*
 * Reads the policy file and the environment again. A concurrent lookup sees either the old state
 * or the new. Lookups take no lock, so every distinct policy that was read stays in memory.
 *
 * Returns: 0, or -1 if there is no usable policy file. The old policy is then no longer used.
 * Since: 1.0
 */
int copytune_reload(void);

/*
 * Gives the word that policies and the command line use for a route, such as "h2d".
 *
 * route: any value
 *
 * Returns: a static string, or NULL if the value has no word, like UNKNOWN.
 * Since: 1.0
 */
const char *copytune_route_name(enum copytune_route route);

/*
 * Gives the word that policies and the command line use for a goal, such as "busy".
 *
 * goal: any value
 *
 * Returns: a static string, or NULL if the value has no word, like DEFAULT.
 * Since: 1.0
 */
const char *copytune_goal_name(enum copytune_goal goal);

/*
 * Gives the word that policies and the command line use for a strategy, such as "loop".
 *
 * strategy: any value
 *
 * Returns: a static string, or NULL if the value has no word.
 * Since: 1.0
 */
const char *copytune_strategy_name(enum copytune_strategy strategy);

/*
 * Gives the word that policies and the command line use for a source, such as "measured".
 *
 * source: any value
 *
 * Returns: a static string, or NULL if the value has no word.
 * Since: 1.0
 */
const char *copytune_source_name(enum copytune_source source);

/*
 * Gives the release of the library that is loaded.
 *
 * Returns: a static string such as "1.0.0".
 * Since: 1.0
 */
const char *copytune_version(void);

#ifdef __cplusplus
}
#endif

#endif
