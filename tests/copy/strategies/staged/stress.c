/* SPDX-License-Identifier: Apache-2.0 */
/* For test_races.py: eight threads stage seeded random batches, and pin and fill memory. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/macros.h"
#include "copy/copytune_cuda.h"
#include "copy/host/cpus.h"
#include "copy/host/pages.h"
#include "copy/host/parallel_copy.h"
#include "tests/standin/calls.h"

#define THREADS 8
#define ROUNDS 12
#define AREA_BYTES (3 * CT_MIB)
#define MOST_ENTRIES 40

#define EXPECT(condition)                                                                          \
	((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static CUcontext context;
static atomic_size_t copied_bytes, read_bytes;

/* In place of cpus.c, so that there are many helpers on any machine. */
unsigned ct_cpus_allowed(cpu_set_t *cpus)
{
	sched_getaffinity(0, sizeof(*cpus), cpus);
	return 2 * THREADS;
}

unsigned ct_thread_limit(void)
{
	return UINT_MAX;
}

int ct_cpus_idle(void)
{
	return 2 * THREADS;
}

static void copy_and_check(char *dst, const char *src, CUstream stream, unsigned *seed)
{
	struct copytune_options options = COPYTUNE_OPTIONS_INIT;
	size_t sizes[MOST_ENTRIES], count = 0, end = 0;
	const void *srcs[MOST_ENTRIES];
	void *dsts[MOST_ENTRIES];

	for (; count < MOST_ENTRIES && end < AREA_BYTES - CT_MIB; end += sizes[count++] + 1) {
		sizes[count] = 1 + (size_t)rand_r(seed) % (CT_MIB >> rand_r(seed) % 12);
		dsts[count] = dst + end;
		srcs[count] = src + end;
	}
	memset(dst, 0, AREA_BYTES);
	options.flags = rand_r(seed) % 2 ? COPYTUNE_READ_NOW : 0;
	if (rand_r(seed) % 2)
		standin_compute(stream, 1, 5000, 1000);
	EXPECT(!copytune_memcpy_batch_async_ex(dsts, srcs, sizes, count, stream, &options));
	EXPECT(!cuStreamSynchronize(stream));
	for (size_t i = 0; i < count; i++)
		EXPECT(memcmp(dsts[i], srcs[i], sizes[i]) == 0 && !((char *)dsts[i])[sizes[i]]);
}

/* Runs each of the pool's loops, beside the other threads' staging. */
static void pin_and_fill(const char *src, unsigned *seed)
{
	const struct ct_threads threads = { .count = 4 };
	size_t bytes = CT_MIB / 2 + (size_t)rand_r(seed) % CT_MIB, done;
	char *fresh = mmap(NULL, 4 * CT_MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
	int file = memfd_create("stress", 0);
	char *pinned;

	EXPECT(fresh != MAP_FAILED && write(file, src + 1, bytes) == (ssize_t)bytes);
	ct_pages_prefault(fresh, 4 * CT_MIB, threads);
	EXPECT(!copytune_host_alloc((void **)&pinned, 4 * CT_MIB, 0));
	copied_bytes += done = ct_parallel_memcpy(pinned, src, bytes, threads);
	EXPECT(memcmp(pinned, src, done) == 0 && !pinned[bytes]);
	read_bytes += done = ct_parallel_pread(file, pinned, bytes, 0, threads);
	EXPECT(memcmp(pinned, src + 1, done) == 0 && !pinned[bytes]);
	EXPECT(!copytune_host_free(pinned) && !munmap(fresh, 4 * CT_MIB) && !close(file));
}

static void *work(void *seed)
{
	unsigned *host = malloc(AREA_BYTES), *device;
	bool is_upload = *(unsigned *)seed % 2;
	unsigned *src, *dst;
	CUstream stream;

	EXPECT(host && !cuCtxPushCurrent(context) && !cuStreamCreate(&stream, 1) &&
	       !cuMemAlloc((void **)&device, AREA_BYTES));
	src = is_upload ? host : device;
	dst = is_upload ? device : host;
	for (size_t i = 0; i < AREA_BYTES / sizeof(*src); i++)
		src[i] = (unsigned)rand_r(seed) | 0x01010101;
	for (int round = 0; round < ROUNDS; round++) {
		copy_and_check((char *)dst, (char *)src, stream, seed);
		if (round % 4 == 0)
			pin_and_fill((char *)src, seed);
	}
	free(host);
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];
	unsigned seeds[THREADS];

	EXPECT(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0));
	for (unsigned i = 0; i < THREADS; i++) {
		seeds[i] = i;
		EXPECT(!pthread_create(&threads[i], NULL, work, &seeds[i]));
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	EXPECT(copied_bytes && read_bytes);
	return 0;
}
