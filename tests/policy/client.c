/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Usage: client LIBRARY SCENARIO POLICY...
 * A process that loads libcopytune and treats it roughly. The thresholds of the two policies, and
 * of the one in force, are 256 KiB or 1 MiB. It aborts on a wrong answer.
 */
#undef NDEBUG
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"
#include "policy/copytune.h"

#define THREADS 32
#define HANG_S 20

static __typeof__(copytune_threshold) *threshold;
static __typeof__(copytune_flags) *flags;
static __typeof__(copytune_reason) *reason;
static __typeof__(copytune_reload) *reload;
static char **policies;
static const char *library_path;
static atomic_bool finished;

static void load(void)
{
	void *library = dlopen(library_path, RTLD_NOW);

	assert(library);
	threshold = dlsym(library, "copytune_threshold");
	flags = dlsym(library, "copytune_flags");
	reason = dlsym(library, "copytune_reason");
	reload = dlsym(library, "copytune_reload");
}

static void query(int device)
{
	size_t bytes = threshold(COPYTUNE_ANY_DEVICE), sizes[] = { 200 * CT_KIB, 2 * CT_MIB };
	const char *why = reason(device);

	assert(bytes == 256 * CT_KIB || bytes == CT_MIB);
	assert(flags(COPYTUNE_ANY_DEVICE, sizes, 1) == COPYTUNE_FLAG_OVERLAP);
	assert(flags(device, sizes, 2) == 0);
	assert(!why || strstr(why, "CUDA"));
}

static void *keep_querying(void *reloads)
{
	for (int round = 0; round == 0 || !finished; round++) {
		query(round % 4);
		if (reloads)
			assert(reload() == 0);
		usleep(100);
	}
	return NULL;
}

/* Every `reloader`th thread reloads as well. */
static void start(pthread_t *threads, int count, int reloader)
{
	for (int i = 0; i < count; i++)
		assert(pthread_create(&threads[i], NULL, keep_querying,
				      i % reloader ? NULL : threads) == 0);
}

static void finish(const pthread_t *threads, int count)
{
	finished = true;
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

/* Whatever other threads reload meanwhile, a reload puts the file as it is now in force. */
static void reloads(void)
{
	const char *path = getenv("COPYTUNE_POLICY");
	pthread_t threads[THREADS];

	assert(path);
	start(threads, THREADS, 8);
	for (int round = 0; round < 200; round++) {
		assert(link(policies[round % 2], "next") == 0 && rename("next", path) == 0);
		assert(reload() == 0);
		assert(threshold(COPYTUNE_ANY_DEVICE) == (round % 2 ? CT_MIB : 256 * CT_KIB));
	}
	finish(threads, THREADS);
}

static void in_child(void (*body)(void))
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		alarm(HANG_S);
		body();
		_exit(0);
	}
	assert(waitpid(child, &status, 0) == child && status == 0);
}

static void query_afresh(void)
{
	query(0);
	assert(reload() == 0);
}

static useconds_t fork_delay_us;
static void (*after_fork)(void) = query_afresh;

static void fork_amid_first_queries(void)
{
	pthread_t threads[4];

	start(threads, CT_LENGTH(threads), 2);
	usleep(fork_delay_us);
	in_child(after_fork);
	finish(threads, CT_LENGTH(threads));
}

/* This process never queries, so each child's queries are its first. */
static void forks(void)
{
	for (fork_delay_us = 0; fork_delay_us < 1000; fork_delay_us += 20)
		in_child(fork_amid_first_queries);
}

static void do_nothing(void)
{
}

/* For sanitizers and qemu-user, whose own locks can hang a child that does any work. */
static void idle_forks(void)
{
	after_fork = do_nothing;
	forks();
}

static void unloads(void)
{
	pthread_t threads[THREADS];

	start(threads, THREADS, 8);
	for (int round = 0; round < 50; round++) {
		void *library = dlopen(library_path, RTLD_NOW | RTLD_NOLOAD);

		/* The first round gives up the reference that main() took, too. */
		assert(library && (round || dlclose(library) == 0) && dlclose(library) == 0);
		query(0);
	}
	finish(threads, THREADS);
	in_child(query_afresh);
}

/* Reloads until standard input ends, and prints how often. */
static void watch(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	long count = 0;

	for (; poll(&input, 1, 1) == 0; count++)
		query_afresh();
	printf("%ld\n", count);
}

/* Prints the locale's decimal mark, the threshold and the reason. */
static void once(void)
{
	size_t bytes;
	const char *why;
	char before[1024];

	assert(setlocale(LC_ALL, ""));
	snprintf(before, sizeof(before), "%s", setlocale(LC_ALL, NULL));
	errno = EDOM;
	bytes = threshold(COPYTUNE_ANY_DEVICE);
	flags(0, &bytes, 1);
	reload();
	why = reason(COPYTUNE_ANY_DEVICE);
	assert(errno == EDOM);
	assert(strcmp(before, setlocale(LC_ALL, NULL)) == 0 && uselocale(NULL) == LC_GLOBAL_LOCALE);
	printf("%s\n%zu\n%s\n", localeconv()->decimal_point, bytes, why ? why : "");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = { { "reloads", reloads }, { "forks", forks }, { "idle-forks", idle_forks },
			  { "unloads", unloads }, { "watch", watch }, { "once", once } };

	assert(argc >= 3);
	library_path = argv[1];
	policies = argv + 3;
	for (size_t i = 0; i < CT_LENGTH(scenarios); i++) {
		if (strcmp(argv[2], scenarios[i].name) == 0) {
			load();
			scenarios[i].run();
			return 0;
		}
	}
	return 2;
}
