/* SPDX-License-Identifier: Apache-2.0 */
/* What a lookup costs under the policy in force: a process's first, and each later one. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <copytune.h>

#define REPEATS 21
#define CALLS 1000000

static double time_calls_ns(int calls)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < calls; i++)
		copytune_threshold(COPYTUNE_ANY_DEVICE);
	clock_gettime(CLOCK_MONOTONIC, &end);
	return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
	       calls;
}

static int compare_times(const void *left, const void *right)
{
	const double *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static double median(double *times)
{
	qsort(times, REPEATS, sizeof(*times), compare_times);
	return times[REPEATS / 2];
}

int main(void)
{
	double later_ns[REPEATS];
	double *first_ns = mmap(NULL, sizeof(later_ns), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const char *reason;

	/* A process has only one first call. */
	for (int i = 0; i < REPEATS; i++) {
		pid_t child = first_ns == MAP_FAILED ? -1 : fork();
		int status;

		if (child == 0) {
			first_ns[i] = time_calls_ns(1);
			_exit(0);
		}
		if (child < 0 || waitpid(child, &status, 0) < 0 || status) {
			fprintf(stderr, "lookup: cannot time a first call in a new process\n");
			return 1;
		}
	}
	reason = copytune_reason(COPYTUNE_ANY_DEVICE);
	if (reason) {
		fprintf(stderr, "lookup: %s\n", reason);
		return 1;
	}
	for (int i = 0; i < REPEATS; i++)
		later_ns[i] = time_calls_ns(CALLS);
	printf("copytune_threshold(COPYTUNE_ANY_DEVICE): the first call %.2f ms, later ones %.1f "
	       "ns "
	       "(medians of %d)\n",
	       median(first_ns) / 1e6, median(later_ns), REPEATS);
	return 0;
}
