/* SPDX-License-Identifier: Apache-2.0 */
/*
 * libcopytune: how this host should copy, as `copytune probe` measured it.
 *
 * The first lookup reads the policy file. No lookup fails: without a usable policy the answer is
 * that of the fixed rule, "prefer overlap when every copy is at most 128 KiB".
 *
 * Every function is thread-safe and fork-safe, and leaves errno alone. After the first, lookups do
 * no I/O, take no lock and allocate nothing. The one exception is a lookup by ordinal before the
 * process has initialised CUDA: its answer is not kept, and the next one checks again.
 *
 * `device` is the caller's CUDA ordinal, or COPYTUNE_ANY_DEVICE. The library identifies it through
 * the driver that the process has loaded, and never loads or initialises CUDA itself.
 */
#ifndef COPYTUNE_H
#define COPYTUNE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define COPYTUNE_DEFAULT_THRESHOLD 131072

/* The host as a whole: of the GPUs on which the flag works, the one with the least threshold. */
#define COPYTUNE_ANY_DEVICE (-1)

/* The value of cudaMemcpyFlagPreferOverlapWithCompute. */
#define COPYTUNE_FLAG_OVERLAP 1U

/* Later releases may append to these enumerations. */
enum copytune_route {
	COPYTUNE_ROUTE_UNKNOWN, /* or none of the others: managed, peer, host to host */
	COPYTUNE_ROUTE_D2D,
	COPYTUNE_ROUTE_H2D, /* from pinned host memory */
	COPYTUNE_ROUTE_D2H, /* to pinned host memory */
	COPYTUNE_ROUTE_PAGEABLE_H2D,
	COPYTUNE_ROUTE_PAGEABLE_D2H,
};

enum copytune_goal {
	COPYTUNE_GOAL_DEFAULT, /* the host's if it sets one; else latency, weighed by any waits */
	COPYTUNE_GOAL_LATENCY, /* one batch on an idle GPU */
	COPYTUNE_GOAL_THROUGHPUT, /* batches back to back */
	COPYTUNE_GOAL_BUSY,       /* one batch beside compute that fills the GPU */
};

enum copytune_strategy {
	COPYTUNE_STRATEGY_LOOP = 1, /* a cudaMemcpyAsync for each copy */
	COPYTUNE_STRATEGY_BATCH,    /* cudaMemcpyBatchAsync, default flags */
	COPYTUNE_STRATEGY_OVERLAP,  /* cudaMemcpyBatchAsync, COPYTUNE_FLAG_OVERLAP */
	COPYTUNE_STRATEGY_KERNEL,   /* the copy kernel of libcopytune-cuda */
	COPYTUNE_STRATEGY_STAGED,   /* since 1.1: pageable memory through its pinned buffers */
};

enum copytune_source {
	COPYTUNE_SOURCE_DEFAULT = 1, /* the fixed rule; copytune_reason() says why */
	COPYTUNE_SOURCE_MEASURED,    /* this GPU, under this CUDA version */
	COPYTUNE_SOURCE_SAME_MODEL,  /* another GPU of the same name, under this CUDA version */
	COPYTUNE_SOURCE_SET,         /* a person, in the policy or the configuration */
	COPYTUNE_SOURCE_ENVIRONMENT, /* $COPYTUNE_THRESHOLD */
};

/* Restrictions on a choice. Where one rules out the best strategy, the better flag is chosen. */
#define COPYTUNE_NO_KERNEL 0x1U
#define COPYTUNE_NO_LOOP 0x2U /* on pageable routes a loop can block the caller */
#define COPYTUNE_FLAGS_ONLY (COPYTUNE_NO_KERNEL | COPYTUNE_NO_LOOP)

/*
 * The largest single device-to-device copy, in bytes, that should carry the overlap flag.
 * 0 means never, and SIZE_MAX always.
 */
size_t copytune_threshold(int device);

/*
 * The value for cudaMemcpyAttributes.flags of a batch with these sizes, under the default goal:
 * COPYTUNE_FLAG_OVERLAP or 0. Empty copies do not count. `sizes` may be NULL when `count` is 0.
 */
unsigned copytune_flags(int device, const size_t *sizes, size_t count);

/* The strategy for `count` copies of `bytes` each. `restrictions` is 0 or COPYTUNE_NO_* bits. */
enum copytune_strategy copytune_choose(int device, enum copytune_route route,
				       enum copytune_goal goal, size_t count, size_t bytes,
				       unsigned restrictions);

/* The same for `count` non-empty copies of differing sizes. */
enum copytune_strategy copytune_choose_uneven(int device, enum copytune_route route,
					      enum copytune_goal goal, size_t count,
					      size_t total_bytes, size_t largest_bytes,
					      unsigned restrictions);

/* Since 1.1. What a copy has to wait for when other streams are at work. */
enum copytune_queue {
	COPYTUNE_QUEUE_KERNEL, /* room on an SM, at the highest priority: one running block */
	COPYTUNE_QUEUE_SM,     /* the same at the stream's priority: whole kernels */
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

/* Since 1.1. Later releases may append members to both structs, and use what `size` covers. */
struct copytune_question {
	size_t size; /* of this struct */
	int device;
	enum copytune_route route;
	enum copytune_goal goal;
	unsigned strategies; /* that the caller can run: the bit 1U << s for each strategy s */
	int may_block;       /* a strategy may hold the caller up until the copy is done */
	size_t count, total_bytes, largest_bytes; /* of the copies that are not empty */
	enum copytune_form form;
	int is_unaligned; /* of a single copy: an address or the size is no multiple of 16 */

	/* What the GPU is doing now. Without `knows_waits` the goal's ranges alone decide. */
	int knows_waits;
	int shares_link; /* another stream is copying the other way */
	float wait_us[COPYTUNE_QUEUES];
};

struct copytune_answer {
	size_t size; /* of this struct; set by the caller */
	enum copytune_strategy strategy;
	enum copytune_queue queue; /* in which it waits */
	int weighs_waits;          /* whether waits can change answers for this device and goal */
	unsigned suited_routes; /* for the unknown route: the bit 1U << r if route r gets it too */
	unsigned generation;    /* changes with the policy in force */

	/* Each is 0 where the policy does not say. */
	float time_us;        /* on an idle GPU */
	float cost_us;        /* that, the wait, and what other streams lose */
	float kernel_load_us; /* what loading the copy kernel takes on an idle GPU */
	unsigned link_blocks; /* beside other work, the blocks that the kernel should keep to */
	unsigned threads;     /* for the staged strategy: how many copy, the caller included */
	size_t chunk_bytes;   /* and how much goes over the link at a time */

	/* Since 1.2. Which rule made the choice: a static phrase for people, and never NULL. */
	const char *reason;
};

/*
 * Since 1.1. The general form of copytune_choose_uneven(), and the only lookup that names a
 * strategy newer than 1.0. Where none of the caller's strategies will do, the answer is the loop.
 */
void copytune_ask(const struct copytune_question *question, struct copytune_answer *answer);

/* What COPYTUNE_GOAL_DEFAULT stands for. */
enum copytune_goal copytune_default_goal(void);

/* Where the device's threshold comes from. */
enum copytune_source copytune_threshold_source(int device);

/*
 * Why the device gets the fixed rule, or why a policy file or $COPYTUNE_THRESHOLD was ignored;
 * NULL when neither is the case. The text is for people, and lives as long as the process.
 */
const char *copytune_reason(int device);

/*
 * Reads the policy and the environment again; each concurrent lookup sees the old state or the new.
 * Returns 0, or -1 when there is no usable policy file, which puts the fixed rule in force.
 * Lookups take no lock, so each distinct policy that a process has used stays in its memory.
 */
int copytune_reload(void);

/* The words that policies and the command line use; NULL for a value that has none. */
const char *copytune_route_name(enum copytune_route route);
const char *copytune_goal_name(enum copytune_goal goal);
const char *copytune_strategy_name(enum copytune_strategy strategy);
const char *copytune_source_name(enum copytune_source source);

/* The library's release, such as "1.0.0". */
const char *copytune_version(void);

#ifdef __cplusplus
}
#endif

#endif
