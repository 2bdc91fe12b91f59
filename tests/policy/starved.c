/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A client in which the first lookup's Nth allocation fails, for each N in turn: alone, and with
 * all that follow. Prints each outcome as "threshold reason"; the last is that of no failure.
 */
#undef NDEBUG
#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "policy/copytune.h"

#define NO_FAILURE 3 /* an exit status */

/* Volatile: the compiler assumes that allocating leaves a program's own variables alone. */
static volatile long allocations, first_failure = -1, last_failure = -1;

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif

/* Sanitizers bring their own allocator. */
#if !defined(SANITIZED) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t nmemb, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *ptr, size_t size) __asm__("__libc_realloc");

static bool fails(void)
{
	long number = allocations++;

	if (number < first_failure || number > last_failure)
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : real_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : real_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails() ? NULL : real_realloc(ptr, size);
}
#endif

static int look_up(long first, long last)
{
	size_t bytes;
	const char *reason;
	long used;

	allocations = 0;
	first_failure = first;
	last_failure = last;
	errno = EDOM;
	bytes = copytune_threshold(COPYTUNE_ANY_DEVICE);
	used = allocations;
	reason = copytune_reason(COPYTUNE_ANY_DEVICE);
	assert(copytune_flags(COPYTUNE_ANY_DEVICE, &bytes, 1) == COPYTUNE_FLAG_OVERLAP);
	assert(allocations == used);
	assert(copytune_threshold(0) == COPYTUNE_DEFAULT_THRESHOLD);
	assert(errno == EDOM);

	last_failure = -1;
	assert(copytune_reload() == 0);
	dprintf(STDOUT_FILENO, "%zu %s\n", bytes, reason ? reason : "");
	return used > first ? 0 : NO_FAILURE;
}

int main(void)
{
	for (long round = 0;; round++) {
		long first = round / 2;
		int status;

		if (fork() == 0)
			_exit(look_up(first, round % 2 ? first : 1L << 60));
		assert(wait(&status) > 0);
		if (status)
			return !WIFEXITED(status) || WEXITSTATUS(status) != NO_FAILURE;
	}
}
