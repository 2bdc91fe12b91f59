/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the preloaded library adds to a short memcpy, and to the start of a process. Start this
 * under `copytune run`; it needs no GPU. Both are far below a host's drift, so each is the median
 * difference within pairs of timings that are taken together, in alternating order.
 */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <sched.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAIRS 401
#define CALLS 20000

typedef void *copy_function(void *dst, const void *src, size_t bytes);

/* Both are indexed by whether copytune is preloaded. */
static copy_function *copy_functions[2];
static char **environments[2];
static size_t copy_bytes;

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_copy_ns(bool is_preloaded)
{
	static _Alignas(4096) char buffer[4096];
	copy_function *copy = copy_functions[is_preloaded];
	size_t bytes = copy_bytes;
	double start_ns = now_ns();

	for (int i = 0; i < CALLS; i++)
		copy(buffer, buffer + sizeof(buffer) / 2, bytes);
	return (now_ns() - start_ns) / CALLS;
}

static double time_process_ms(bool is_preloaded)
{
	char *arguments[] = { "/bin/true", NULL };
	double start_ns = now_ns();
	pid_t child;
	int status;

	if (posix_spawn(&child, arguments[0], NULL, NULL, arguments, environments[is_preloaded]) ||
	    waitpid(child, &status, 0) < 0 || status) {
		fprintf(stderr, "overhead: cannot run %s\n", arguments[0]);
		exit(1);
	}
	return (now_ns() - start_ns) / 1e6;
}

static int compare_times(const void *left, const void *right)
{
	const double *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static void print_row(const char *name, double (*time_once)(bool is_preloaded), double most_added)
{
	double plain[PAIRS], added[PAIRS];

	for (int i = 0; i < PAIRS; i++) {
		double times[2];

		times[i % 2] = time_once(i % 2);
		times[1 - i % 2] = time_once(1 - i % 2);
		plain[i] = times[0];
		added[i] = times[1] - times[0];
	}
	qsort(plain, PAIRS, sizeof(*plain), compare_times);
	qsort(added, PAIRS, sizeof(*added), compare_times);
	printf("%-30s %6.3f | %+6.3f%c | %+6.3f to %+6.3f | target %g\n", name, plain[PAIRS / 2],
	       added[PAIRS / 2], added[PAIRS / 2] > most_added ? '*' : ' ', added[PAIRS / 4],
	       added[3 * PAIRS / 4], most_added);
}

static void time_copies(const char *function)
{
	*(void **)&copy_functions[false] = dlsym(dlopen(LIBC_SO, RTLD_NOW), function);
	*(void **)&copy_functions[true] = dlsym(RTLD_DEFAULT, function);
	if (copy_functions[false] == copy_functions[true]) {
		printf("%s is not wrapped\n", function);
		return;
	}
	for (copy_bytes = 8; copy_bytes <= 512; copy_bytes *= 8) {
		char name[64];

		snprintf(name, sizeof(name), "%s of %zu bytes, ns", function, copy_bytes);
		print_row(name, time_copy_ns, 1);
	}
}

static void time_processes(void)
{
	size_t count = 0;

	while (environ[count])
		count++;
	environments[true] = calloc(count + 1, sizeof(*environ));
	if (!environments[true])
		abort();
	memcpy(environments[true], environ, count * sizeof(*environ));
	unsetenv("LD_PRELOAD");
	environments[false] = environ;
	print_row("the start of a process, ms", time_process_ms, 0.2);
}

int main(void)
{
	cpu_set_t one_cpu;

	if (!getenv("LD_PRELOAD")) {
		fprintf(stderr, "overhead: start this under 'copytune run'\n");
		return 1;
	}
	CPU_ZERO(&one_cpu);
	CPU_SET(sched_getcpu(), &one_cpu);
	sched_setaffinity(0, sizeof(one_cpu), &one_cpu);
	printf("Medians. Columns: plain | added | its quartiles\n");
	time_copies("memcpy");
	time_copies("memmove");
	time_processes();
	return 0;
}
