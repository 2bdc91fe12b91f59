/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Random 2D and 3D copies between pageable memory and pitched memory or arrays, of which some reach
 * out of bounds. It checks every byte of each destination's memory against a copy made by the CPU,
 * and prints each result. It runs on a GPU or on the stand-in.
 *
 *   volumes FIRST_SEED COUNT
 */
#include <dlfcn.h>

#include "tests/run/call.h"
#include "tests/run/scenes.h"

/* The shape of the device's memory, of which a copy takes a part. */
static struct shape {
	size_t element_bytes, width, height, depth;
	void *array, *memory;
} shapes[] = {
	{ .element_bytes = 1, .width = 1021, .height = 67, .depth = 61 },
	{ .element_bytes = 4, .width = 512, .height = 700, .depth = 4 },
	{ .element_bytes = 16, .width = 16000, .height = 5, .depth = 3 },
	{ .element_bytes = 4, .width = 1100, .height = 1000, .depth = 1 },
};

#define DEVICE_BYTES (6 * CT_MIB)
#define HOST_BYTES (16 * CT_MIB)

static const struct form {
	const char *symbol;
	enum type type;
} forms[] = {
	{ "cuMemcpy2DUnaligned_v2", rows },
	{ "cuMemcpy2DAsync_v2", rows_async },
	{ "cuMemcpy3D_v2", volume },
	{ "cuMemcpy3DAsync_v2", volume_async },
	{ "cuMemcpy3DPeer", volume },
	{ "cuMemcpy3DPeerAsync", volume_async },
	{ "cuMemcpy3DBatchAsync", batch_3d_12 },
	{ "cuMemcpy3DBatchAsync_v2", batch_3d_13 },
	{ "cuMemcpy3DWithAttributesAsync", attributed_3d },
};

static char *pattern, *pageable, *pinned, *expected;
static CUcontext context;
static CUstream stream;
static void *driver;

static size_t up_to(size_t most)
{
	return (size_t)random() % (most + 1);
}

/* All of `limit`, or at least half of it from any `start`. */
static size_t draw_range(size_t limit, size_t *start)
{
	size_t length = up_to(2) ? limit - up_to(limit / 2) : limit;

	*start = up_to(limit - length);
	return length;
}

static struct ct_copy_end whole_end(const struct shape *shape, int type, const void *memory)
{
	return (struct ct_copy_end){ .type = type,
				     .host = memory,
				     .device = memory,
				     .array = shape->array,
				     .context = context,
				     .pitch = shape->width * shape->element_bytes,
				     .height = shape->height };
}

/* Between all of the device's memory and `pinned`. copytune does not wrap this call. */
static void copy_whole(const struct shape *shape, int type, bool is_upload)
{
	struct ct_copy_end device = whole_end(shape, type, shape->memory);
	struct ct_copy_end host = whole_end(shape, CU_MEMORYTYPE_HOST, pinned);
	CUDA_MEMCPY3D it = { is_upload ? host : device, is_upload ? device : host, host.pitch,
			     shape->height, shape->depth };

	it.src.context = it.dst.context = NULL;
	EXPECT(!ct_cuda.cuMemcpy3DAsync(&it, stream) && !ct_cuda.cuStreamSynchronize(stream));
}

static CUDA_MEMCPY3D draw_copy(const struct shape *shape, int type, bool is_upload, bool is_2d)
{
	struct ct_copy_end device = whole_end(shape, type, shape->memory);
	struct ct_copy_end host =
		whole_end(shape, up_to(1) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_UNIFIED, pageable);
	size_t bytes = shape->element_bytes;
	CUDA_MEMCPY3D it = { .Depth = 1 };

	it.WidthInBytes = bytes * draw_range(shape->width, &device.x_bytes);
	device.x_bytes *= bytes;
	it.Height = draw_range(shape->height, &device.y);
	if (!is_2d)
		it.Depth = draw_range(shape->depth, &device.z);
	host.x_bytes = up_to(1) ? 0 : bytes * up_to(9);
	host.y = up_to(1) ? 0 : up_to(2);
	host.z = is_2d ? 0 : up_to(1);
	host.pitch = it.WidthInBytes + 2 * host.x_bytes;
	host.height = it.Height + 2 * host.y;
	/* Only the last slice or row is out of bounds, so a copy in chunks would find that too
	 * late. */
	if (!up_to(7) && type == CU_MEMORYTYPE_ARRAY)
		*(is_2d ? &device.y : &device.z) =
			1 + (is_2d ? shape->height - it.Height : shape->depth - it.Depth);
	else if (!up_to(5) && it.Depth > 2)
		device.z = DEVICE_BYTES / (device.pitch * device.height) + 2 - it.Depth;
	it.src = is_upload ? host : device;
	it.dst = is_upload ? device : host;
	return it;
}

static size_t offset_of(const struct ct_copy_end *end, size_t y, size_t z)
{
	return ((end->z + z) * end->height + end->y + y) * end->pitch + end->x_bytes;
}

/* A batch gets the copy as one operation or as two. */
static CUresult call(const struct form *form, void *function, CUDA_MEMCPY3D it,
		     size_t element_bytes)
{
	size_t first = form->type != attributed_3d && up_to(1) ? it.Depth / 2 : 0;
	int order = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM + (int)up_to(2);
	CUDA_MEMCPY3D_BATCH_OP operations[2];

	if (!strstr(form->symbol, "Peer"))
		it.src.context = it.dst.context = NULL;
	if (form->type < batch_12)
		return call_with_ends(form->type, function, &it, stream);
	operations[0] = operation_of(&it, element_bytes, order);
	operations[0].extent.depth = first;
	it.src.z += first;
	it.dst.z += first;
	it.Depth -= first;
	operations[1] = operation_of(&it, element_bytes, order);
	return call_with_operations(form->type, function, operations + !first, first ? 2 : 1,
				    stream);
}

static void try(unsigned seed)
{
	const struct form *form = &forms[seed % CT_LENGTH(forms)];
	const struct shape *shape = &shapes[up_to(CT_LENGTH(shapes) - 1)];
	size_t device_bytes = shape->element_bytes * shape->width * shape->height * shape->depth;
	int type = up_to(1) ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE;
	bool is_upload = up_to(1);
	CUDA_MEMCPY3D it = draw_copy(shape, type, is_upload, form->type < volume);
	size_t host_bytes = offset_of(is_upload ? &it.src : &it.dst, 0, it.Depth);
	size_t checked_bytes = is_upload ? device_bytes : host_bytes;
	const char *on_device = pattern + seed % 4096, *on_host = pattern + 4099;
	void *function = dlsym(driver, form->symbol);
	bool is_expected;
	CUresult result;

	if (!function)
		return;
	EXPECT(device_bytes <= DEVICE_BYTES && host_bytes + CT_MIB <= HOST_BYTES);
	memcpy(pinned, on_device, device_bytes);
	copy_whole(shape, type, true);
	memcpy(pageable, on_host, host_bytes);
	result = call(form, function, it, type == CU_MEMORYTYPE_ARRAY ? shape->element_bytes : 1);
	printf("%u: %s, %s %s, %zu x %zu x %zu: result %d\n", seed, form->symbol,
	       is_upload ? "to" : "from",
	       type == CU_MEMORYTYPE_ARRAY ? "an array" : "pitched memory", it.WidthInBytes,
	       it.Height, it.Depth, result);
	EXPECT(!ct_cuda.cuStreamSynchronize(is_synchronous(form->type) ? NULL : stream));

	memcpy(expected, is_upload ? on_device : on_host, checked_bytes);
	for (size_t z = 0; z < it.Depth && !result; z++)
		for (size_t y = 0; y < it.Height; y++)
			memcpy(expected + offset_of(&it.dst, y, z),
			       (is_upload ? on_host : on_device) + offset_of(&it.src, y, z),
			       it.WidthInBytes);
	if (is_upload)
		copy_whole(shape, type, false);
	is_expected = memcmp(is_upload ? pinned : pageable, expected, checked_bytes) == 0;
	/* The driver's batch call may have run the operations before the one that it refuses. */
	if (result && form->type >= batch_3d_12)
		puts(is_expected ? "nothing was copied" : "a part was copied");
	else
		EXPECT(is_expected);
}

/* Two operations on the device. Where `second_source` is the first one's destination, order
 * matters. */
static void try_pair(size_t second_source)
{
	void *function = dlsym(driver, "cuMemcpy3DBatchAsync_v2");
	const size_t bytes = 4096, sources[] = { 0, second_source };
	CUDA_MEMCPY3D_BATCH_OP operations[2];
	char *memory = shapes->memory;

	if (!function)
		return;
	memcpy(pinned, pattern, 5 * bytes);
	copy_whole(shapes, CU_MEMORYTYPE_DEVICE, true);
	for (size_t i = 0; i < 2; i++) {
		CUDA_MEMCPY3D it = { { .device = memory + sources[i] * bytes },
				     { .device = memory + (2 + 2 * i) * bytes },
				     bytes,
				     1,
				     1 };

		operations[i] = operation_of(&it, 1, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM);
	}
	printf("a pair: result %d",
	       call_with_operations(batch_3d_13, function, operations, 2, stream));
	copy_whole(shapes, CU_MEMORYTYPE_DEVICE, false);
	printf(", %s\n", memcmp(pinned + 4 * bytes, pattern, bytes) == 0 ? "right" : "stale");
}

static void make_memory(struct shape *shape)
{
	__typeof__(cuArray3DCreate_v2) *create = dlsym(driver, "cuArray3DCreate_v2");
	bool is_float = shape->element_bytes > 1;
	CUDA_ARRAY3D_DESCRIPTOR described = {
		shape->width,
		shape->height,
		shape->depth > 1 ? shape->depth : 0,
		is_float ? CU_AD_FORMAT_FLOAT : CU_AD_FORMAT_UNSIGNED_INT8,
		is_float ? (unsigned)(shape->element_bytes / sizeof(float)) : 1,
		0
	};

	EXPECT(!create(&shape->array, &described));
	EXPECT(!ct_cuda.cuMemAlloc(&shape->memory, DEVICE_BYTES));
}

int main(int argc, char **argv)
{
	__typeof__(cuDevicePrimaryCtxRetain) *retain;
	unsigned first, count;

	EXPECT(argc == 3 && !ct_driver_load() && !ct_cuda.cuInit(0));
	first = (unsigned)strtoul(argv[1], NULL, 10);
	count = (unsigned)strtoul(argv[2], NULL, 10);
	driver = dlopen("libcuda.so.1", RTLD_NOW);
	retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
	EXPECT(!retain(&context, 0) && !ct_cuda.cuCtxPushCurrent(context));
	EXPECT(!ct_cuda.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
	EXPECT(!ct_cuda.cuMemHostAlloc((void **)&pinned, DEVICE_BYTES, 0));
	pattern = map_pattern(HOST_BYTES);
	pageable = map(HOST_BYTES);
	expected = map(HOST_BYTES);
	for (size_t i = 0; i < CT_LENGTH(shapes); i++)
		make_memory(&shapes[i]);
	for (unsigned seed = first; seed < first + count; seed++) {
		srandom(seed);
		try(seed);
	}
	try_pair(0);
	try_pair(2);
	return 0;
}
