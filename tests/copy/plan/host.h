/* SPDX-License-Identifier: Apache-2.0 */
/* All that the planner asks about the GPU, the CPUs and the policy, as variables that tests set. */
#pragma once

#include "policy/view.h"

/* An address's upper bits say which kind of memory it is. Each GiB is one allocation. */
#define DEVICE(offset) ((char *)(1ULL << 40) + (offset))
#define PINNED(offset) ((char *)(2ULL << 40) + (offset))
#define PAGEABLE(offset) ((char *)(3ULL << 40) + (offset))

#define HOST_CPUS 16

extern struct host {
	struct ct_view view;
	bool is_captured, is_stream_busy, lacks_kernel;
	unsigned busy_cpus;
	float sm_wait_us;
	bool is_sample_due;
	unsigned pointer_queries; /* counted */
} host;

/* An idle host with the kernel loaded, and a policy of one entry with these keys. */
void host_reset(const char *entry_keys);
