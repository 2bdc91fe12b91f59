/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A client of copytune_optional.h, in the subset that C and C++ share. Threads race to make the
 * first calls. Prints the threshold, the flags for the sizes given, and what became of a copy,
 * of a pinned allocation, and of copies of rows and blocks.
 */
#include <copytune_optional.h>
#include <stdio.h>
#include <stdlib.h>

#define THREADS 8

size_t threshold_from_another_file(void);

static pthread_barrier_t start;
static size_t sizes[16], count;
static char answers[THREADS][64];

/* As the CUDA runtime would on its first call. */
static void start_driver(void)
{
	void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context;
	int (*init)(unsigned), (*retain)(void **, int);

	copytune_optional_bind(&init, driver, "cuInit");
	copytune_optional_bind(&retain, driver, "cuDevicePrimaryCtxRetain");
	if (init && (init(0) || retain(&context, 0)))
		abort();
}

/* The two calls must agree, or the caller would free memory by the wrong function. */
static int use_pinned_memory(void)
{
	const size_t size = 4 << 20;
	void *memory = NULL;
	int status = copytune_optional_host_alloc(&memory, size, 0);

	if (status == 0)
		memset(memory, 1, size);
	if (status != copytune_optional_host_free(memory))
		abort();
	return status;
}

/* Takes every second letter as rows, and then two letters by index. */
static int copy_rows_and_blocks(char *copy)
{
	static const int indices[] = { 2, 0 };
	struct copytune_optional_blocks blocks;
	void *dst = copy + 3;
	const void *src = "xyz";
	int status = copytune_optional_memcpy_2d_async(copy, 1, "a-b-c", 2, 1, 3, NULL);

	memset(&blocks, 0, sizeof(blocks));
	blocks.size = sizeof(blocks);
	blocks.layer_count = blocks.block_bytes = 1;
	blocks.dst_stride_bytes = blocks.src_stride_bytes = 1;
	blocks.index_count = blocks.dst_blocks = 2;
	blocks.index_bytes = sizeof(*indices);
	blocks.dst_layers = &dst;
	blocks.src_layers = &src;
	blocks.src_blocks = 3;
	blocks.src_indices = indices;
	if (status != copytune_optional_copy_blocks_async(&blocks, NULL, NULL))
		abort();
	return status;
}

static void *ask(void *answer)
{
	struct copytune_optional_options options = COPYTUNE_OPTIONAL_OPTIONS_INIT;
	char copy[8] = "unset", rows[8] = "unset";
	void *dst = copy;
	const void *src = "copied";
	size_t size = 7, threshold;
	unsigned flags;
	int status, rows_status;

	pthread_barrier_wait(&start);
	errno = EDOM;
	threshold = copytune_optional_threshold(-1);
	flags = copytune_optional_flags(-1, count ? sizes : NULL, count);
	if (errno != EDOM || dlerror() || threshold != threshold_from_another_file())
		abort();
	status = copytune_optional_memcpy_batch_async(&dst, &src, &size, 1, NULL);
	if (status != copytune_optional_memcpy_async(copy + 1, "OP", 2, NULL) ||
	    status != copytune_optional_load_kernel(NULL))
		abort();
	options.flags = COPYTUNE_OPTIONAL_NO_KERNEL | COPYTUNE_OPTIONAL_NO_LOAD;
	size = 1;
	src = "C";
	if (status != copytune_optional_memcpy_batch_async_ex(&dst, &src, &size, 1, NULL, &options))
		abort();
	rows_status = copy_rows_and_blocks(rows);
	snprintf((char *)answer, sizeof(*answers), "%zu %u %d %d %d %s %s", threshold, flags,
		 status, use_pinned_memory(), rows_status, copy, rows);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	for (int i = 1; i < argc; i++)
		sizes[count++] = strtoull(argv[i], NULL, 10);
	if (getenv("STANDIN_SCENARIO"))
		start_driver();
	pthread_barrier_init(&start, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, ask, answers[i]))
			abort();
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		puts(answers[i]);
	}
	return 0;
}
