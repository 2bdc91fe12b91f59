/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/openmp.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"

/* The hardware threads of one core, on x86-64 and Arm. */
#define MOST_CORE_CPUS 2

/* A runtime can be loaded at any time. Searching for one takes some microseconds. */
#define SEARCH_GAP_US 10000

struct places {
	cpu_set_t first, all;
};

static struct places places;
static atomic_bool are_places_known;

struct search {
	int skipped_runtimes;
	struct ct_path path;
};

/* Python's wheels rename the runtime, as to libgomp-a34b3233.so.1, and may load it RTLD_LOCAL. */
static int match_runtime(struct dl_phdr_info *object, size_t size, void *data)
{
	struct search *search = data;
	const char *name = basename(object->dlpi_name);

	(void)size;
	if ((fnmatch("lib[gi]omp*", name, 0) && fnmatch("libomp[.-]*", name, 0)) ||
	    search->skipped_runtimes-- > 0)
		return false;
	ct_text_copy(search->path.text, sizeof(search->path.text), object->dlpi_name);
	return true;
}

/* Under these settings, places may name CPUs that the process was never given. */
static bool may_exceed_affinity(bool is_gnu, int given_cpus)
{
	const char *kmp_affinity = getenv("KMP_AFFINITY");

	if (is_gnu)
		return getenv("GOMP_CPU_AFFINITY") && given_cpus < get_nprocs();
	return kmp_affinity && strcasestr(kmp_affinity, "norespect");
}

/* False if the runtime has no places, or none yet. Places that cannot be used are left empty. */
static bool read_places(void *runtime, struct places *found)
{
	int (*count_threads)(void *location) = dlsym(runtime, "__kmpc_global_num_threads");
	int (*count_given_cpus)(void) = dlsym(runtime, "omp_get_num_procs");
	int (*count_places)(void) = dlsym(runtime, "omp_get_num_places");
	int (*count_cpus)(int place) = dlsym(runtime, "omp_get_place_num_procs");
	void (*list_cpus)(int place, int *ids) = dlsym(runtime, "omp_get_place_proc_ids");
	int ids[CPU_SETSIZE];

	/* A question would start LLVM's or Intel's runtime, with only this thread's CPUs. */
	if (!count_given_cpus || !count_places || !count_cpus || !list_cpus ||
	    (count_threads && count_threads(NULL) <= 1) || count_places() <= 0)
		return false;
	if (may_exceed_affinity(!count_threads, count_given_cpus()))
		return true;
	for (int place = 0; place < count_places() && count_cpus(place) <= CPU_SETSIZE; place++) {
		list_cpus(place, ids);
		for (int i = 0; i < count_cpus(place); i++)
			CPU_SET(ids[i], &found->all);
		if (place == 0)
			found->first = found->all;
	}
	return true;
}

/* If there are several runtimes, the first did the binding, and left the others one place. */
static bool search_runtimes(struct places *found)
{
	bool has_places = false;

	for (int index = 0; !has_places; index++) {
		struct search search = { .skipped_runtimes = index };
		void *runtime;

		if (!dl_iterate_phdr(match_runtime, &search))
			break;
		runtime = dlopen(search.path.text, RTLD_LAZY | RTLD_NOLOAD);
		if (runtime) {
			has_places = read_places(runtime, found);
			dlclose(runtime);
		}
		dlerror(); /* it is not the program's error */
	}
	return has_places;
}

void ct_openmp_find_places(void)
{
	static _Atomic double next_search_us;
	static atomic_bool has_writer;
	double now_us = ct_real_us();
	struct places found = { 0 };
	cpu_set_t before, after;

	if (are_places_known || now_us < next_search_us)
		return;
	next_search_us = now_us + SEARCH_GAP_US;
	if (sched_getaffinity(0, sizeof(before), &before) || CPU_COUNT(&before) > MOST_CORE_CPUS ||
	    !search_runtimes(&found))
		return;
	/* LLVM's and Intel's runtimes bind a thread that calls them for the first time. */
	if (sched_getaffinity(0, sizeof(after), &after) == 0 && !CPU_EQUAL(&before, &after))
		sched_setaffinity(0, sizeof(before), &before);
	if (!atomic_exchange(&has_writer, true)) {
		places = found;
		are_places_known = true;
	}
}

/* Whoever narrows a running process, as `taskset -p` does, moves its main thread. */
void ct_openmp_widen(cpu_set_t *cpus)
{
	cpu_set_t wider, of_main_thread;

	if (!are_places_known || CPU_COUNT(cpus) > MOST_CORE_CPUS)
		return;
	CPU_OR(&wider, cpus, &places.all);
	if (CPU_EQUAL(&wider, &places.all) &&
	    sched_getaffinity(getpid(), sizeof(of_main_thread), &of_main_thread) == 0 &&
	    CPU_EQUAL(&of_main_thread, &places.first))
		*cpus = wider;
}
