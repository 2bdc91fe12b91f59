/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Makes CUDA copies from host memory to host memory, and checks each result.
 *
 *   host_to_host SCENE...
 */
#include "tests/run/scenes.h"

#define BYTES (4 * CT_MIB)

static char *pattern, *pageable, *pinned, *registered;

/* Each copy's source is written by earlier work on its stream. */
static void play_singles(void)
{
	CUstream created;

	EXPECT(!cuStreamCreate(&created, CU_STREAM_NON_BLOCKING));
	for (int i = 0; i < 9; i++) {
		char *dst = i % 3 ? pageable : pinned, *src = i % 3 == 1 ? registered : map(BYTES);
		void *move[] = { src, pattern + i, (void *)(3 * CT_MIB) }; /* NOLINT */
		CUstream stream = i / 3 ? created : NULL;
		CUDA_MEMCPY2D row = { .srcMemoryType = CU_MEMORYTYPE_HOST,
				      .srcHost = src,
				      .srcXInBytes = 5,
				      .srcPitch = BYTES,
				      .dstMemoryType = CU_MEMORYTYPE_HOST,
				      .dstHost = dst,
				      .dstPitch = BYTES,
				      .WidthInBytes = 2 * CT_MIB,
				      .Height = 1 };

		EXPECT(!standin_compute(stream, 1, 50000, 1000) &&
		       !cuLaunchHostFunc(stream, standin_move, move));
		EXPECT(!(i / 3 == 0   ? cuMemcpy(dst, src + 5, 2 * CT_MIB)
			 : i / 3 == 1 ? cuMemcpyAsync(dst, src + 5, 2 * CT_MIB, stream)
				      : cuMemcpy2DAsync_v2(&row, stream)));
		EXPECT(memcmp(dst, pattern + i + 5, 2 * CT_MIB) == 0);
	}
}

static void play_rows(void)
{
	CUDA_MEMCPY2D rows = { .srcMemoryType = CU_MEMORYTYPE_HOST,
			       .srcHost = pattern,
			       .srcPitch = 2 * CT_MIB,
			       .dstMemoryType = CU_MEMORYTYPE_HOST,
			       .dstHost = pinned,
			       .dstPitch = 2 * CT_MIB,
			       .WidthInBytes = CT_MIB,
			       .Height = 2 };

	memset(pinned, 0, BYTES);
	EXPECT(!cuMemcpy2D_v2(&rows) && !pinned[CT_MIB] && !pinned[3 * CT_MIB]);
	EXPECT(memcmp(pinned + 2 * CT_MIB, pattern + 2 * CT_MIB, CT_MIB) == 0);
}

static void play_capture(void)
{
	CUstream stream;
	CUgraph graph;

	EXPECT(!cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) &&
	       !cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
	memset(pinned, 0, BYTES);
	EXPECT(!cuMemcpyAsync(pinned, pattern, BYTES, stream) && !pinned[0]);
	EXPECT(!cuStreamEndCapture(stream, &graph) && !cuGraphLaunch(graph, stream));
	EXPECT(!cuStreamSynchronize(stream) && memcmp(pinned, pattern, BYTES) == 0);
	EXPECT(cuMemcpyAsync(pinned + 1, pattern, BYTES, stream) == CUDA_ERROR_INVALID_VALUE);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "capture", play_capture },
		{ "rows", play_rows },
		{ "singles", play_singles },
		{ NULL, NULL },
	};

	EXPECT(argc > 1);
	pattern = map_pattern(BYTES);
	pageable = map(BYTES);
	registered = map(BYTES);
	enter_primary_context();
	EXPECT(!cuMemHostAlloc((void **)&pinned, BYTES, 0) &&
	       !cuMemHostRegister_v2(registered, BYTES, 0));
	play_scenes(scenes, argv + 1);
	return 0;
}
