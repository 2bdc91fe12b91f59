/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A program that has never heard of copytune. It makes the driver's copy and host function calls
 * and prints their results, which must not change under `copytune run`. It runs on a GPU or on the
 * stand-in.
 *
 *   program linked|dlsym|address|address_v2 legacy|per-thread [SIZE_KIB] SCENE...
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "tests/run/call.h"

#define BYTES ((size_t)6 << 20)
#define PAGE_BYTES 4096

#define MUST(call)                                                                                 \
	do {                                                                                       \
		if (call)                                                                          \
			exit(fprintf(stderr, "program: %s failed\n", #call) > 0);                  \
	} while (0)

struct form {
	const char *name, *symbols[2];
	void *linked[2];
	int since;
	enum type type;
	void *call;
};

#define FORM(name, version, ending, since, type)                                                   \
	{ #name,                                                                                   \
	  { #name #version, #name #version #ending },                                              \
	  { (void *)name##version, (void *)name##version##ending },                                \
	  since,                                                                                   \
	  type,                                                                                    \
	  NULL },

static struct form forms[] = { FORMS(FORM) }, host_function_forms[] = { HOST_FUNCTION_FORMS(FORM) };

#define for_each_form(form)                                                                        \
	for (struct form *form = forms; form < forms + CT_LENGTH(forms); form++)                   \
		if (form->call)

static struct memory {
	const char *name;
	char *base;
} device = { "device", NULL }, pinned = { "pinned", NULL }, pageable = { "pageable", NULL },
  other = { "device", NULL };

static char *values; /* pinned: a block of ones, one of twos, and one to read back into */
static CUstream default_stream, created;
static CUcontext context;
static void *driver;

/* Takes "during the call" at its word. Drivers 13.0 and 13.2 may read a pageable source later. */
static bool is_strict;

/* The length of the long copies that the scenes check. Each buffer has BYTES. */
static size_t copy_bytes = BYTES;

static void *by_address(const char *name, int version, unsigned long long flags)
{
	__typeof__(cuGetProcAddress) *get = dlsym(driver, "cuGetProcAddress");
	void *address = NULL;

	get(name, &address, version, flags);
	return address;
}

#define CALL(name) ((__typeof__(name) *)by_address(#name, 11040, 0))

static void *find(const struct form *form, const char *way, bool is_per_thread)
{
	unsigned long long flags = is_per_thread ? PER_THREAD_DEFAULT_STREAM : 0;
	__typeof__(cuGetProcAddress_v2) *get = by_address("cuGetProcAddress", 12000, 0);
	void *address = NULL;

	if (strcmp(way, "linked") == 0)
		return form->linked[is_per_thread];
	if (strcmp(way, "dlsym") == 0)
		return dlsym(driver, form->symbols[is_per_thread]);
	if (strcmp(way, "address") == 0)
		return by_address(form->name, form->since, flags);
	get(form->name, &address, form->since, flags, NULL);
	return address;
}

static struct ct_copy_end end_at(const struct form *form, const char *address)
{
	return (struct ct_copy_end){ .type = address == pageable.base ? CU_MEMORYTYPE_HOST
								      : CU_MEMORYTYPE_UNIFIED,
				     .host = address,
				     .device = address,
				     .context = strstr(form->name, "Peer") ? context : NULL };
}

static CUresult call(const struct form *form, const char *dst, const char *src, size_t bytes,
		     CUstream stream, size_t gap, int order)
{
	return call_in_form(form->type, form->call, end_at(form, dst), end_at(form, src), bytes,
			    stream, gap, order);
}

/* NOLINTBEGIN(clang-analyzer-core.N*): it does not see that start() sets each base */

/* In stream order where that can be, and by calls that are not wrapped. */
static void fill(const struct memory *memory, int value, CUstream stream)
{
	if (memory == &pageable)
		memset(memory->base, value, copy_bytes);
	else
		MUST(ct_cuda.cuMemcpyAsync(memory->base, values + (value - 1) * BYTES, copy_bytes,
					   stream));
}

/* Most pages hold one value throughout, which memcmp() sees sooner than a loop over bytes. */
static size_t count_twos(const char *bytes)
{
	size_t count = 0;

	for (const char *page = bytes; page < bytes + copy_bytes; page += PAGE_BYTES) {
		if (memcmp(page, page + 1, PAGE_BYTES - 1) == 0)
			count += *page == 2 ? PAGE_BYTES : 0;
		else
			for (size_t i = 0; i < PAGE_BYTES; i++)
				count += page[i] == 2;
	}
	return count;
}

/* NOLINTEND(clang-analyzer-core.N*) */

static size_t arrived(const struct memory *memory, CUstream stream)
{
	bool is_on_host = memory == &pageable || memory == &pinned;

	if (!is_on_host)
		MUST(ct_cuda.cuMemcpyAsync(values + 2 * BYTES, memory->base, copy_bytes, stream));
	MUST(ct_cuda.cuStreamSynchronize(stream));
	return count_twos(is_on_host ? memory->base : values + 2 * BYTES);
}

static void pause_stream(void *unused)
{
	(void)unused;
	usleep(500);
}

/* Copies twos over ones, behind earlier work, and overwrites the source as soon as allowed. */
static void try(const struct form *form, const struct memory *dst, const struct memory *src,
		size_t bytes, CUstream given, size_t gap, int order)
{
	CUstream stream = given ? given : default_stream;
	bool is_batch = form->type >= batch_12;
	CUresult result;

	fill(dst, 1, stream);
	fill(src, 1, stream);
	MUST(ct_cuda.cuStreamSynchronize(stream));
	/* Only a source that is read in stream order can be written there. */
	if (order != CU_MEMCPY_SRC_ACCESS_ORDER_STREAM) {
		fill(src, 2, stream);
		MUST(ct_cuda.cuStreamSynchronize(stream));
	}
	MUST(ct_cuda.cuLaunchHostFunc(stream, pause_stream, NULL));
	fill(src, 2, stream);
	result = call(form, dst->base, src->base, bytes, given, gap, order);
	printf("%s, %s to %s, %zu bytes, gap %zu, order %d, %s stream: result %d", form->symbols[0],
	       src->name, dst->name, bytes, gap, order, given ? "created" : "default", result);
	if ((dst == &pageable && !is_batch) || (dst == &pinned && is_synchronous(form->type)))
		printf(", %zu there on return", count_twos(dst->base));
	if (src != &pageable ? order == CU_MEMCPY_SRC_ACCESS_ORDER_STREAM
			     : !is_batch || (is_strict &&
					     order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL))
		fill(src, 1, stream);
	printf(", %zu arrived\n", arrived(dst, stream));
}

static bool allows(const struct form *form, const struct memory *dst, const struct memory *src)
{
	const char *named = strstr(form->name, "to");

	if (form->type == peer || form->type == peer_async)
		return src == &device && dst == &other;
	return !named ||
	       ((named[-1] == 'D') == (src == &device) && (named[2] == 'D') == (dst == &other));
}

static void play_route(const struct form *form, const struct memory *dst, const struct memory *src)
{
	CUstream stream = is_synchronous(form->type) ? NULL : created;
	int in_order = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;

	if (!allows(form, dst, src))
		return;
	try(form, dst, src, copy_bytes, NULL, 0, in_order);
	try(form, dst, src, 4100, stream, 0, in_order);
	if (form->type >= rows)
		try(form, dst, src, copy_bytes, stream, 3, in_order);
	/* The last is no order at all. */
	for (int order = in_order + 1; form->type >= batch_12 && order <= 4; order++)
		try(form, dst, src, copy_bytes, stream, 0, order);
}

static void play_forms(void)
{
	for_each_form(form) {
		play_route(form, &other, &device);
		play_route(form, &other, &pinned);
		play_route(form, &other, &pageable);
		play_route(form, &pinned, &device);
		play_route(form, &pageable, &device);
	}
}

static void play_forms_strictly(void)
{
	is_strict = true;
	play_forms();
}

static void play_refusals(void)
{
	for_each_form(form) {
		int order = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;

		if (!allows(form, &other, &pageable))
			continue;
		printf("%s: past the end %d", form->symbols[0],
		       call(form, other.base + BYTES - 8, pageable.base, BYTES, created, 0, order));
		printf(", of nothing %d",
		       call(form, other.base, pageable.base, 0, created, 0, order));
		MUST(ct_cuda.cuCtxPopCurrent(&context));
		printf(", with no context %d\n",
		       call(form, other.base, pageable.base, BYTES, NULL, 0, order));
		MUST(ct_cuda.cuCtxPushCurrent(context));
	}
}

static void play_capture(void)
{
	for_each_form(form) {
		CUgraph graph, instance;

		if (form->type != copy_async || !allows(form, &other, &pinned))
			continue;
		MUST(CALL(cuStreamBeginCapture)(created, 0));
		MUST(call(form, other.base, pinned.base, BYTES, created, 0, 0));
		MUST(CALL(cuStreamEndCapture)(created, &graph));
		MUST(CALL(cuGraphInstantiateWithFlags)(&instance, graph, 0));
		fill(&other, 1, created);
		fill(&pinned, 2, created);
		printf("%s: %zu captured", form->symbols[0], arrived(&other, created));
		MUST(CALL(cuGraphLaunch)(instance, created));
		printf(", %zu replayed\n", arrived(&other, created));
	}
}

static void count_run(void *runs)
{
	++*(int *)runs;
}

static void count_callback(CUstream stream, CUresult status, void *runs)
{
	(void)stream, (void)status;
	count_run(runs);
}

static CUresult launch_counter(const struct form *form, int *runs, unsigned flags)
{
	if (form->type == launch)
		return ((launch_call *)form->call)(NULL, count_run, runs);
	if (form->type == launch_13)
		return ((launch_13_call *)form->call)(NULL, count_run, runs, flags);
	return ((callback_call *)form->call)(NULL, count_callback, runs, flags);
}

/* cuLaunchHostFunc_v2 accepts flag 1 and cuStreamAddCallback refuses it, so a lost flag shows. */
static void play_host_functions(void)
{
	for (size_t i = 0; i < CT_LENGTH(host_function_forms); i++) {
		const struct form *form = &host_function_forms[i];

		for (unsigned flags = 0; form->call && flags <= 1; flags++) {
			int runs = 0;
			CUresult result = launch_counter(form, &runs, flags);

			MUST(ct_cuda.cuStreamSynchronize(default_stream));
			printf("%s, flags %u: result %d, %d ran\n", form->symbols[0], flags, result,
			       runs);
		}
	}
}

static const struct form *form_named(const char *name)
{
	const struct form *form = forms;

	while (strcmp(form->name, name) != 0)
		form++;
	return form;
}

static void play_upload(void)
{
	try(forms, &other, &pageable, BYTES, NULL, 0, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM);
}

/* Small copies in a row, and then large ones that differ only in their source's kind. */
static void play_repeats(void)
{
	const struct form *form = form_named("cuMemcpyHtoDAsync");

	for (int i = 0; i < 1000; i++)
		MUST(call(form, other.base, pinned.base, 64, created, 0, 0));
	for (int i = 0; i < 4; i++)
		MUST(call(form, other.base, i % 2 ? pageable.base : pinned.base, BYTES, created, 0,
			  0));
}

/* Memory is pinned after a copy from it. A moment later it must not be taken for pageable. */
static void play_pinning(void)
{
	__typeof__(cuMemHostRegister) *pin = dlsym(driver, "cuMemHostRegister");
	const struct form *form = form_named("cuMemcpyHtoDAsync");
	char on_stack[64] = { 0 };

	MUST(call(form, other.base, pageable.base, 64, created, 0, 0));
	MUST(pin(pageable.base, BYTES, 0));
	for (double end_us = ct_now_us() + 20000; ct_now_us() < end_us;)
		continue;
	MUST(call(form, other.base, pageable.base, 64, created, 0, 0));
	MUST(call(form, other.base, on_stack, 64, created, 0, 0));
}

static void *upload_often(void *unused)
{
	MUST(ct_cuda.cuCtxPushCurrent(context));
	for (int i = 0; i < 20; i++)
		MUST(call(forms, other.base, pageable.base, BYTES, NULL, 0, 0));
	return unused;
}

static void *copy_both_ways(void *unused)
{
	const struct form *form = form_named("cuMemcpyAsync");

	MUST(ct_cuda.cuCtxPushCurrent(context));
	printf("up %d", call(form, other.base, pageable.base, BYTES, created, 0, 0));
	printf(", down %d\n", call(form, pageable.base, other.base, BYTES, created, 0, 0));
	return unused;
}

/* In the global mode, a call that is not safe spoils the capture, whichever thread makes it. */
static void play_capture_elsewhere(void)
{
	CUstream captured;
	pthread_t thread;
	CUgraph graph;

	MUST(ct_cuda.cuStreamCreate(&captured, CU_STREAM_NON_BLOCKING));
	MUST(CALL(cuStreamBeginCapture)(captured, 0));
	MUST(pthread_create(&thread, NULL, copy_both_ways, NULL));
	pthread_join(thread, NULL);
	printf("the capture ended with %d\n", CALL(cuStreamEndCapture)(captured, &graph));
}

static void play_fork(void)
{
	pthread_t thread;
	int status;

	fflush(stdout);
	MUST(pthread_create(&thread, NULL, upload_often, NULL));
	for (int i = 0; i < 20; i++) {
		if (fork() == 0)
			exit(7);
		MUST(wait(&status) < 0 || status != W_EXITCODE(7, 0));
	}
	pthread_join(thread, NULL);
	puts("every child ended");
}

static void play_death(void)
{
	fflush(stdout);
	raise(SIGKILL);
}

static void find_each(struct form *list, size_t count, const char *way, bool is_per_thread)
{
	for (size_t i = 0; i < count; i++)
		if (list[i].since <= ct_cuda.version)
			list[i].call = find(&list[i], way, is_per_thread);
}

static void start(const char *way, bool is_per_thread)
{
	MUST(ct_driver_load() || ct_cuda.cuInit(0));
	driver = dlopen("libcuda.so.1", RTLD_NOW);
	MUST(CALL(cuDevicePrimaryCtxRetain)(&context, 0) || ct_cuda.cuCtxPushCurrent(context));
	MUST(ct_cuda.cuStreamCreate(&created, CU_STREAM_NON_BLOCKING));
	MUST(ct_cuda.cuMemAlloc((void **)&device.base, BYTES));
	MUST(ct_cuda.cuMemAlloc((void **)&other.base, BYTES));
	MUST(ct_cuda.cuMemHostAlloc((void **)&pinned.base, BYTES, 0));
	MUST(ct_cuda.cuMemHostAlloc((void **)&values, 3 * BYTES, 0));
	pageable.base = calloc(1, BYTES);
	MUST(!pageable.base);
	memset(values, 1, BYTES);
	memset(values + BYTES, 2, BYTES);
	default_stream = is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
	find_each(forms, CT_LENGTH(forms), way, is_per_thread);
	find_each(host_function_forms, CT_LENGTH(host_function_forms), way, is_per_thread);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "forms", play_forms },
		{ "refusals", play_refusals },
		{ "capture", play_capture },
		{ "host_functions", play_host_functions },
		{ "upload", play_upload },
		{ "fork", play_fork },
		{ "death", play_death },
		{ "elsewhere", play_capture_elsewhere },
		{ "strictly", play_forms_strictly },
		{ "repeats", play_repeats },
		{ "pinning", play_pinning },
	};

	MUST(argc < 3);
	start(argv[1], strcmp(argv[2], "per-thread") == 0);
	for (int i = 3; i < argc; i++) {
		size_t j = 0, size_kib = strtoul(argv[i], NULL, 10);

		if (size_kib) {
			copy_bytes = CT_MIN(size_kib * CT_KIB, BYTES);
			continue;
		}
		while (strcmp(argv[i], scenes[j].name) != 0)
			MUST(++j == CT_LENGTH(scenes));
		scenes[j].play();
	}
	return 0;
}
