/* SPDX-License-Identifier: Apache-2.0 */
/* Another preloaded library, which wraps a call of the C library's and one of the driver's. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int cuMemcpy(void *dst, const void *src, size_t bytes);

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
