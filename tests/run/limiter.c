/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A GPU limiter, which answers dlsym and cuGetProcAddress with its own functions. It prints each
 * call that it sees, and refuses every third cuMemcpy.
 *
 * It finds the driver by the C library's dlsym, or with $LIMITER_CHAINS by whichever comes next.
 * With $LIMITER_IS_OFF it passes every lookup on.
 * With VERSIONED its dlsym has the C library's symbol versions.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "tests/standin/calls.h"

#ifdef __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

#define DRIVER(call) ((__typeof__(call) *)look_further(dlopen("libcuda.so.1", RTLD_NOW), #call))

static void *look_further(void *handle, const char *name)
{
	__typeof__(dlsym) *volatile next = dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC);
	void *volatile address; /* no tail call, so that RTLD_NEXT is relative to this library */

	if (getenv("LIMITER_CHAINS"))
		next = next(RTLD_NEXT, "dlsym");
	address = next(handle, name);
	return address;
}

CUresult cuMemcpy(void *dst, const void *src, size_t bytes)
{
	static int calls;

	printf("limiter: cuMemcpy of %zu\n", bytes);
	return ++calls % 3 ? DRIVER(cuMemcpy)(dst, src, bytes) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemcpyAsync(void *dst, const void *src, size_t bytes, CUstream stream)
{
	printf("limiter: cuMemcpyAsync of %zu\n", bytes);
	return DRIVER(cuMemcpyAsync)(dst, src, bytes, stream);
}

CUresult cuMemFreeHost(void *memory)
{
	puts("limiter: cuMemFreeHost");
	return DRIVER(cuMemFreeHost)(memory);
}

/* These are the global symbols' addresses, so an earlier library's definitions replace them. */
static void *find_hook(const char *name)
{
	const struct {
		const char *name;
		void *address;
	} hooks[] = {
		{ "cuGetProcAddress", cuGetProcAddress },
		{ "cuGetProcAddress_v2", cuGetProcAddress_v2 },
		{ "cuMemcpy", cuMemcpy },
		{ "cuMemcpyAsync", cuMemcpyAsync },
		{ "cuMemFreeHost", cuMemFreeHost },
	};

	for (size_t i = 0; i < CT_LENGTH(hooks) && !getenv("LIMITER_IS_OFF"); i++)
		if (strcmp(name, hooks[i].name) == 0)
			return hooks[i].address;
	return NULL;
}

CUresult cuGetProcAddress(const char *name, void **address, int version, unsigned long long flags)
{
	bool is_v2 = strcmp(name, "cuGetProcAddress") == 0 && version >= 12000;

	*address = find_hook(is_v2 ? "cuGetProcAddress_v2" : name);
	return *address ? CUDA_SUCCESS : DRIVER(cuGetProcAddress)(name, address, version, flags);
}

CUresult cuGetProcAddress_v2(const char *name, void **address, int version,
			     unsigned long long flags, int *status)
{
	if (status)
		*status = 0;
	return cuGetProcAddress(name, address, version, flags);
}

void *limiter_dlsym(void *handle, const char *name);
void *limiter_dlsym(void *handle, const char *name)
{
	return find_hook(name) ? find_hook(name) : look_further(handle, name);
}

#ifdef VERSIONED
__asm__(".symver limiter_dlsym, dlsym@@" FIRST_GLIBC "\n.symver limiter_dlsym, dlsym@GLIBC_2.34");
#else
__typeof__(dlsym) dlsym __attribute__((alias("limiter_dlsym")));
#endif
