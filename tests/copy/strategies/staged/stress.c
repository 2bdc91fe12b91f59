/* SPDX-License-Identifier: Apache-2.0 */
/* Eight threads stage seeded random batches at once, for test_races.py. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "copy/copytune_cuda.h"
#include "copy/host/cpus.h"
#include "tests/standin/calls.h"

#define THREADS 8
#define ROUNDS 12
#define AREA_BYTES (3 * CT_MIB)
#define MOST_ENTRIES 40

#define EXPECT(condition)                                                                          \
	((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static CUcontext context;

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
	for (int round = 0; round < ROUNDS; round++)
		copy_and_check((char *)dst, (char *)src, stream, seed);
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
	return 0;
}
