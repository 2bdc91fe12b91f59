/* SPDX-License-Identifier: Apache-2.0 */
/* The probe's kernels, each of which takes one of these structs. Shared by host and device. */
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define CT_SHARED_FUNCTION static inline __host__ __device__
#else
#define CT_SHARED_FUNCTION static inline
#endif

#define CT_PROBE_THREADS 256

/* What source buffers hold in their `index`th word. No byte is 0, and words do not repeat. */
CT_SHARED_FUNCTION uint64_t ct_pattern_word(uint64_t index)
{
	uint64_t mixed = (index + 1) * 0x9e3779b97f4a7c15ULL;

	return (mixed ^ mixed >> 29) | 0x0101010101010101ULL;
}

/* Bytes of a destination that hold the pattern, and bytes that hold neither it nor 0. */
struct ct_tally {
	unsigned long long right, wrong;
};

CT_SHARED_FUNCTION void ct_tally_word(struct ct_tally *tally, uint64_t word, uint64_t index)
{
	uint64_t expected = ct_pattern_word(index);

	if (word == expected) {
		tally->right += sizeof(word);
		return;
	}
	for (; word; word >>= 8, expected >>= 8) {
		if ((word & 0xff) == (expected & 0xff))
			tally->right++;
		else if (word & 0xff)
			tally->wrong++;
	}
}

/* In pinned memory, where the host and a running kernel both see it. */
struct ct_mailbox {
	volatile uint32_t started;        /* set by the kernel */
	volatile uint32_t release;        /* set by the host */
	volatile uint32_t timed_out;      /* ct_gate: it ended without a release */
	volatile uint32_t longest_gap_ns; /* ct_gate: the longest that it was off the GPU */
	struct ct_tally tally;            /* ct_check: the result */
};

/* In device memory, and zeroed by ct_fill. */
struct ct_scratch {
	struct ct_tally tally;
	uint32_t finished_blocks;
	volatile uint32_t released_round;
};

/* ct_fill: writes the pattern, from its first word, or zeros. */
struct ct_fill_arguments {
	uint64_t *words;
	uint64_t count;
	uint32_t with_pattern;
};

/* ct_check: tallies words against the pattern from word `first`. */
struct ct_check_arguments {
	const uint64_t *words;
	uint64_t count, first;
	struct ct_scratch *scratch;
	struct ct_mailbox *mailbox;
};

/* ct_gate: one thread that holds its stream until the release, or for `limit_ns`. */
struct ct_gate_arguments {
	struct ct_mailbox *mailbox;
	uint64_t limit_ns;
};

/*
 * ct_load: each block keeps its place on an SM for `block_ns`. The last of the first
 * `resident_blocks` sets `started`. The release ends every block at once.
 */
struct ct_load_arguments {
	struct ct_mailbox *mailbox;
	struct ct_scratch *scratch;
	uint64_t block_ns;
	uint32_t resident_blocks;
	uint32_t round; /* not 0, and not the previous launch's */
};
