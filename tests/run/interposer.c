/* SPDX-License-Identifier: Apache-2.0 */
/* Another preloaded library, which wraps a call of the C library's and two of the driver's. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int cuMemcpy(void *dst, const void *src, size_t bytes);
int cuMemFreeHost(void *memory);

int usleep(useconds_t duration_us) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
	__typeof__(usleep) *next = dlsym(RTLD_NEXT, "usleep");

	fputs("interposed usleep\n", stderr);
	return next(duration_us);
}

int cuMemcpy(void *dst, const void *src, size_t bytes)
{
	__typeof__(cuMemcpy) *next = dlsym(RTLD_NEXT, "cuMemcpy");

	fputs("interposed cuMemcpy\n", stderr);
	return next(dst, src, bytes);
}

/* Like many such libraries, it goes to the driver itself and not to whatever comes next. */
int cuMemFreeHost(void *memory)
{
	__typeof__(cuMemFreeHost) *driver_call =
		dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemFreeHost");

	fputs("interposed cuMemFreeHost\n", stderr);
	return driver_call(memory);
}
