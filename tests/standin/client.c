/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Calls library functions for tests/client.py. It is built like the libraries, so it can load them
 * under any sanitizer, which Python cannot. Each request is a line, and all numbers are decimal:
 *
 *   call NAME ARGUMENT...      answers with a line that holds the result
 *   threads NAME ARGUMENT...   the same from several new threads at once; the results are or-ed
 *   put - ADDRESS BYTES        the bytes follow
 *   get - ADDRESS BYTES        answers with the bytes
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define THREADS 8

typedef uintptr_t word;

/* On the 64-bit ABIs that CUDA has, this can stand for any function of integers and pointers. */
static word (*function)(word, word, word, word, word, word, word, word, word);
static word words[9];
static _Atomic word result;

#ifdef __clang__
__attribute__((no_sanitize("function")))
#endif
static void *
call(void *unused)
{
	result |= function(words[0], words[1], words[2], words[3], words[4], words[5], words[6],
			   words[7], words[8]);
	return unused;
}

static void call_in_threads(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, call, NULL) != 0)
			abort();
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static int serve(const char *request, const char *name)
{
	void *address;

	memcpy(&address, words, sizeof(address));
	if (strcmp(request, "put") == 0)
		return fread(address, 1, words[1], stdin) != words[1];
	if (strcmp(request, "get") == 0)
		return fwrite(address, 1, words[1], stdout) != words[1];
	function = dlsym(RTLD_DEFAULT, name);
	if (!function)
		return fprintf(stderr, "client: %s\n", dlerror());
	result = 0;
	if (strcmp(request, "threads") == 0)
		call_in_threads();
	else
		call(NULL);
	return printf("%ju\n", (uintmax_t)result) < 0;
}

int main(void)
{
	char line[512], request[16], name[64];
	int length;

	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line;

		if (sscanf(line, "%15s %63s%n", request, name, &length) != 2)
			return EXIT_FAILURE;
		rest += length;
		for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
			words[i] = strtoull(rest, &rest, 10);
		if (serve(request, name) || fflush(stdout))
			return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
