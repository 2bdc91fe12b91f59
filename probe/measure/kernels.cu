/* SPDX-License-Identifier: Apache-2.0 */
/* The probe's kernels; kernels.h says what each does. Every wait in them has a time limit. */
#include "probe/measure/kernels.h"

static __device__ uint64_t now_ns()
{
	uint64_t time_ns;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_ns));
	return time_ns;
}

static __device__ uint64_t first_index()
{
	return (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

extern "C" __global__ void ct_fill(ct_fill_arguments arguments)
{
	for (uint64_t i = first_index(); i < arguments.count; i += gridDim.x * blockDim.x)
		arguments.words[i] = arguments.with_pattern ? ct_pattern_word(i) : 0;
}

extern "C" __global__ void ct_check(ct_check_arguments arguments)
{
	ct_scratch *scratch = arguments.scratch;
	__shared__ ct_tally block;
	ct_tally own = {};

	if (threadIdx.x == 0)
		block = {};
	__syncthreads();
	for (uint64_t i = first_index(); i < arguments.count; i += gridDim.x * blockDim.x)
		ct_tally_word(&own, arguments.words[i], arguments.first + i);
	if (own.right)
		atomicAdd(&block.right, own.right);
	if (own.wrong)
		atomicAdd(&block.wrong, own.wrong);
	__syncthreads();
	if (threadIdx.x != 0)
		return;
	atomicAdd(&scratch->tally.right, block.right);
	atomicAdd(&scratch->tally.wrong, block.wrong);
	__threadfence();
	/* The last block to finish reports, and leaves the scratch zeroed. */
	if (atomicInc(&scratch->finished_blocks, gridDim.x - 1) == gridDim.x - 1)
		arguments.mailbox->tally = { atomicExch(&scratch->tally.right, 0),
					     atomicExch(&scratch->tally.wrong, 0) };
}

extern "C" __global__ void ct_gate(ct_gate_arguments arguments)
{
	ct_mailbox *mailbox = arguments.mailbox;
	uint64_t start_ns = now_ns(), last_ns = start_ns, longest_gap_ns = 0;

	mailbox->started = 1;
	while (!mailbox->release && last_ns - start_ns < arguments.limit_ns) {
		uint64_t time_ns = now_ns();

		longest_gap_ns = max(longest_gap_ns, time_ns - last_ns);
		last_ns = time_ns;
	}
	mailbox->timed_out = last_ns - start_ns >= arguments.limit_ns;
	mailbox->longest_gap_ns = min(longest_gap_ns, (uint64_t)UINT32_MAX);
}

extern "C" __global__ void __launch_bounds__(1024) ct_load(ct_load_arguments arguments)
{
	volatile uint32_t *released_round = &arguments.scratch->released_round;

	if (threadIdx.x == 0) {
		uint64_t start_ns = now_ns();
		/* One block of a wave reads the mailbox, lest the load keep the link busy. */
		bool is_messenger = blockIdx.x % arguments.resident_blocks == 0;

		if (blockIdx.x == arguments.resident_blocks - 1)
			arguments.mailbox->started = 1;
		while (*released_round != arguments.round &&
		       now_ns() - start_ns < arguments.block_ns)
			if (is_messenger && arguments.mailbox->release)
				*released_round = arguments.round;
	}
	__syncthreads();
}
