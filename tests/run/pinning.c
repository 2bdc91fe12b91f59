/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Pins memory and prints what it can tell of it, which must not change under `copytune run`.
 *
 *   pinning linked|dlsym|address|old_address SCENE...
 */
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/run/scenes.h"

#define BYTES (4 * CT_MIB)
#define THREADS 8

#define SHOW(what, value) printf("%s: %lld\n", what, (long long)(value))

static const char *way;
static CUcontext primary;

static void *find(const char *name, const char *symbol, void *linked)
{
	void *address = NULL;

	if (strcmp(way, "linked") == 0)
		return linked;
	if (strcmp(way, "dlsym") == 0)
		return dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol);
	/* Before CUDA 11, some calls have their first version. */
	EXPECT(!cuGetProcAddress_v2(name, &address, strcmp(way, "address") == 0 ? 12000 : 10000, 0,
				    NULL));
	return address;
}

#define CALL(name) ((__typeof__(name) *)find(#name, #name, (void *)(name)))
#define CALL_V2(name) ((__typeof__(name##_v2) *)find(#name, #name "_v2", (void *)name##_v2))

static char *allocate(size_t bytes, unsigned flags)
{
	void *memory;

	EXPECT(!CALL(cuMemHostAlloc)(&memory, bytes, flags));
	return memory;
}

static bool is_mapped(void *memory)
{
	return msync(memory, 1, MS_ASYNC) == 0;
}

static void describe(char *memory, size_t offset)
{
	CUdeviceptr start = (CUdeviceptr)memory;
	unsigned flags = 0;

	printf("at %zu:", offset);
	for (int attribute = 1; attribute <= CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR; attribute++) {
		CUdeviceptr one = 0, listed = 0;
		CUresult result = CALL(cuPointerGetAttribute)(&one, attribute, start + offset);

		result += 1000 * CALL(cuPointerGetAttributes)(1, &attribute, (void *[]){ &listed },
							      start + offset);
		printf(" %d=%d/%llu/%llu", attribute, result, one % start, listed % start);
	}
	printf(" flags %d", CALL(cuMemHostGetFlags)(&flags, memory + offset));
	printf("/%u\n", flags);
}

static void play_attributes(void)
{
	static const size_t sizes[] = { CT_MIB, BYTES, BYTES + 5, 5 * CT_MIB + 4097 };
	char *memory;

	for (unsigned i = 0; i < CT_LENGTH(sizes); i++) {
		memory = allocate(sizes[i], i);
		EXPECT(!memory[0] && memcmp(memory, memory + 1, sizes[i] - 1) == 0);
		SHOW("misalignment", (uintptr_t)memory % (2 * CT_MIB));
		describe(memory, 0);
		describe(memory, sizes[i] - 1);
		SHOW("free", CALL(cuMemFreeHost)(memory));
		SHOW("mapped after free", is_mapped(memory));
	}
	EXPECT(!CALL_V2(cuMemAllocHost)((void **)&memory, BYTES));
	describe(memory, 0);
	SHOW("free", CALL(cuMemFreeHost)(memory));
}

static void *allocate_and_show(void *what)
{
	void *memory;

	SHOW((char *)what, CALL(cuMemHostAlloc)(&memory, BYTES, 0));
	return NULL;
}

static void play_refusals(void)
{
	char *memory = allocate(BYTES, 0);
	void *unused;

	SHOW("flag 8", CALL(cuMemHostAlloc)(&unused, BYTES, 8));
	SHOW("no bytes", CALL(cuMemHostAlloc)(&unused, 0, 0));
	SHOW("1 EiB", CALL(cuMemHostAlloc)(&unused, CT_GIB * CT_GIB, 0));
	SHOW("all bytes", CALL(cuMemHostAlloc)(&unused, SIZE_MAX, 0));
	SHOW("no place", CALL(cuMemHostAlloc)(NULL, BYTES, 0));
	on_new_thread(allocate_and_show, "no context", NULL);
	SHOW("register", CALL_V2(cuMemHostRegister)(memory, BYTES, 0));
	SHOW("register a part", CALL_V2(cuMemHostRegister)(memory + CT_MIB, CT_MIB, 0));
	SHOW("unregister", CALL(cuMemHostUnregister)(memory));
	SHOW("unregister inside", CALL(cuMemHostUnregister)(memory + CT_MIB));
	SHOW("free as device memory", CALL(cuMemFree)(memory));
	SHOW("free inside", CALL(cuMemFreeHost)(memory + CT_MIB));
	SHOW("free nothing", CALL(cuMemFreeHost)(NULL));
	describe(memory, 0);
	SHOW("free", CALL(cuMemFreeHost)(memory));
	SHOW("free twice", CALL(cuMemFreeHost)(memory));
}

static void play_registering(void)
{
	size_t bytes = BYTES + 4096;
	char *memory = map(bytes);

	memory[7] = 7;
	SHOW("register", CALL_V2(cuMemHostRegister)(memory, bytes, 1));
	describe(memory, 0);
	SHOW("register twice", CALL_V2(cuMemHostRegister)(memory, bytes, 0));
	SHOW("free registered", CALL(cuMemFreeHost)(memory));
	SHOW("unregister inside", CALL(cuMemHostUnregister)(memory + 4096));
	SHOW("unregister", CALL(cuMemHostUnregister)(memory));
	SHOW("unregister twice", CALL(cuMemHostUnregister)(memory));
	EXPECT(memory[7] == 7 && munmap(memory, bytes) == 0);
	SHOW("register unmapped", CALL_V2(cuMemHostRegister)(memory, bytes, 0));
}

static void *free_and_show(void *memory)
{
	SHOW("free with no context", CALL(cuMemFreeHost)(memory));
	return NULL;
}

static void play_waits(void)
{
	CUstream stream;
	char *memory;

	EXPECT(!cuStreamCreate(&stream, 1) && !standin_compute(stream, 1, 500000, 1000));
	memory = allocate(BYTES, 0);
	SHOW("the stream after allocating", cuStreamQuery(stream));
	on_new_thread(free_and_show, memory, NULL);
	SHOW("the stream after freeing", cuStreamQuery(stream));
	SHOW("mapped", is_mapped(memory));
}

/* Frees the memory, or allocates some if there is none. */
static void *pin_or_unpin(void *memory)
{
	CUresult result;

	EXPECT(!cuCtxPushCurrent(primary));
	result = memory ? CALL(cuMemFreeHost)(memory) : CALL(cuMemHostAlloc)(&memory, BYTES, 0);
	printf(" gives %d", result);
	EXPECT(!cuCtxPopCurrent(NULL));
	return memory;
}

static void play_captures(void)
{
	CUstream stream;
	CUgraph graph;

	EXPECT(!cuStreamCreate(&stream, 1));
	for (int i = 0; i < 12; i++) {
		int mode = i / 4, is_elsewhere = i / 2 % 2, frees = i % 2;
		void *memory = frees ? allocate(BYTES, 0) : NULL;

		printf("mode %d, %s %s", mode, frees ? "free" : "allocate",
		       is_elsewhere ? "elsewhere" : "here");
		EXPECT(!cuStreamBeginCapture(stream, mode));
		memory = is_elsewhere ? on_new_thread(pin_or_unpin, memory, NULL)
				      : pin_or_unpin(memory);
		printf(", the capture %d", cuStreamEndCapture(stream, &graph));
		SHOW(", a later free", CALL(cuMemFreeHost)(memory));
	}
}

static void show_remains(const char *after, char *memory)
{
	printf("after %s, mapped: %d", after, is_mapped(memory));
	SHOW(", free", CALL(cuMemFreeHost)(memory));
}

static void play_contexts(void)
{
	char *kept = allocate(BYTES, 0), *memory;
	CUcontext context;

	EXPECT(!cuCtxCreate_v2(&context, 0, 0));
	memory = allocate(BYTES, 1);
	EXPECT(!CALL_V2(cuCtxDestroy)(context));
	show_remains("destroying its context", memory);
	show_remains("destroying another context", kept);

	EXPECT(!standin_green_context(&context) && !cuCtxPushCurrent(context));
	memory = allocate(BYTES, 0);
	EXPECT(!CALL_V2(cuCtxDestroy)(context));
	show_remains("destroying a green context", memory);

	memory = allocate(BYTES, 0);
	EXPECT(!cuDevicePrimaryCtxRetain(&context, 0) && !CALL_V2(cuDevicePrimaryCtxRelease)(0));
	show_remains("a release", memory);

	memory = allocate(BYTES, 0);
	EXPECT(!CALL_V2(cuDevicePrimaryCtxRelease)(0));
	show_remains("the last release", memory);

	enter_primary_context();
	memory = allocate(BYTES, 0);
	EXPECT(!CALL_V2(cuDevicePrimaryCtxReset)(0));
	show_remains("a reset", memory);
	enter_primary_context();
}

static void play_fork(void)
{
	char *memory = allocate(BYTES, 0);
	int status;

	fflush(stdout);
	if (fork() == 0) {
		CUresult result = CALL(cuMemFreeHost)(memory);

		memory[BYTES - 1] = 7;
		_exit(result);
	}
	EXPECT(wait(&status) > 0 && WIFEXITED(status));
	SHOW("the child's free", WEXITSTATUS(status));
	SHOW("the child wrote", memory[BYTES - 1]);
	SHOW("free", CALL(cuMemFreeHost)(memory));
}

static void *churn(void *seed)
{
	EXPECT(!cuCtxPushCurrent(primary));
	for (int round = 0; round < 6; round++) {
		size_t bytes = BYTES + (size_t)rand_r(seed) % CT_MIB;
		char *memory = allocate(bytes, 0);

		EXPECT(!memory[0] && !memory[bytes - 1]);
		memory[0] = memory[bytes - 1] = 1;
		EXPECT(CALL(cuMemHostUnregister)(memory) == CUDA_ERROR_INVALID_VALUE);
		EXPECT(!CALL(cuMemFreeHost)(memory));
	}
	return NULL;
}

static void play_threads(void)
{
	pthread_t threads[THREADS];
	unsigned seeds[THREADS];

	for (unsigned i = 0; i < THREADS; i++) {
		seeds[i] = i;
		EXPECT(!pthread_create(&threads[i], NULL, churn, &seeds[i]));
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "attributes", play_attributes },
		{ "captures", play_captures },
		{ "contexts", play_contexts },
		{ "fork", play_fork },
		{ "refusals", play_refusals },
		{ "registering", play_registering },
		{ "threads", play_threads },
		{ "waits", play_waits },
		{ NULL, NULL },
	};

	EXPECT(argc > 2);
	way = argv[1];
	primary = enter_primary_context();
	play_scenes(scenes, argv + 2);
	return 0;
}
