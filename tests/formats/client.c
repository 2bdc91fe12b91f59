/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A program written for 1.0, and compiled against its headers. It calls every function that they
 * declare, over the stand-in driver, and prints what it is told.
 */
#include <stdio.h>
#include <string.h>

#include <copytune_cuda.h>
#include <copytune_optional.h>

#define COUNT 64
#define BYTES 1024

int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxPushCurrent(void *context);
int cuStreamCreate(struct CUstream_st **stream, unsigned flags);
int cuMemAlloc(char **memory, size_t bytes);

static void print_choices(enum copytune_route route, enum copytune_goal goal, unsigned restrictions)
{
	printf("%s %s %u", copytune_route_name(route), copytune_goal_name(goal), restrictions);
	for (size_t count = 1; count <= 4096; count *= 8)
		for (size_t bytes = 64; bytes <= 1 << 24; bytes *= 8)
			printf(" %c%c",
			       *copytune_strategy_name(
				       copytune_choose(0, route, goal, count, bytes, restrictions)),
			       *copytune_strategy_name(copytune_choose_uneven(
				       0, route, goal, count, 63 * count + bytes, bytes,
				       restrictions)));
	putchar('\n');
}

static void print_lookups(void)
{
	const size_t sizes[] = { 150000, 1 << 20 };

	printf("%d %zu %zu %s %s %d\n", copytune_reload(), copytune_threshold(0),
	       copytune_optional_threshold(COPYTUNE_ANY_DEVICE),
	       copytune_source_name(copytune_threshold_source(0)),
	       copytune_goal_name(copytune_default_goal()), !copytune_reason(0));
	printf("%u %u %c\n", copytune_flags(0, sizes, 1), copytune_optional_flags(0, sizes + 1, 1),
	       *copytune_version());
	for (int route = COPYTUNE_ROUTE_D2D; route <= COPYTUNE_ROUTE_PAGEABLE_D2H; route++)
		for (int goal = COPYTUNE_GOAL_LATENCY; goal <= COPYTUNE_GOAL_BUSY; goal++)
			for (unsigned restrictions = 0; restrictions <= COPYTUNE_FLAGS_ONLY;
			     restrictions++)
				print_choices(route, goal, restrictions);
}

/* The stand-in's device memory is the host's, and its bytes move at once. */
static void print_copy(int result, char *dst, const char *src, size_t bytes)
{
	printf("%d %s\n", result, memcmp(dst, src, bytes) ? "differs" : "copied");
	memset(dst, 0, bytes);
}

int main(void)
{
	const size_t all = (size_t)COUNT * BYTES;
	struct copytune_options options = COPYTUNE_OPTIONS_INIT;
	struct CUstream_st *stream;
	const void *srcs[COUNT];
	void *dsts[COUNT], *context;
	size_t sizes[COUNT];
	char *dst, *src;

	if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent(context) ||
	    cuStreamCreate(&stream, 1) || cuMemAlloc(&dst, all) || cuMemAlloc(&src, all))
		return 1;
	print_lookups();
	for (size_t i = 0; i < COUNT; i++) {
		srcs[i] = memset(src + i * BYTES, (int)i + 1, BYTES);
		dsts[i] = dst + i * BYTES;
		sizes[i] = BYTES;
	}
	options.goal = COPYTUNE_GOAL_BUSY;
	options.route = COPYTUNE_ROUTE_D2D;
	options.flags = COPYTUNE_NO_LOOP | COPYTUNE_MAY_BLOCK;
	printf("%d\n", copytune_load_kernel(stream));
	print_copy(copytune_memcpy_async(dst, src, all, stream), dst, src, all);
	print_copy(copytune_memcpy_batch_async(dsts, srcs, sizes, COUNT, stream), dst, src, all);
	print_copy(copytune_memcpy_batch_async_ex(dsts, srcs, sizes, COUNT, stream, &options), dst,
		   src, all);
	print_copy(copytune_optional_memcpy_batch_async(dsts, srcs, sizes, COUNT, stream), dst, src,
		   all);
	print_copy(copytune_memcpy_async(dst, NULL, all, stream), dst, src, all);
	return 0;
}
