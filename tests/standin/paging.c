/* SPDX-License-Identifier: Apache-2.0 */
/* Preloaded by some tests: logs the calls to madvise() that make pages, and can slow them down. */
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/standin/clock.h"
#include "tests/standin/scenario.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#define MOST_WAIT_MS 5000

/* Otherwise the first thread could do all the work before a helper wakes. */
static void await_helper(bool is_helper)
{
	static atomic_bool has_come;

	if (is_helper)
		has_come = true;
	for (int ms = 0; !has_come && ms < MOST_WAIT_MS; ms++)
		usleep(1000);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int madvise(void *start, size_t bytes, int advice)
{
	bool is_helper = gettid() != getpid();
	int policy = -1;

	/* A call for one page only asks whether that page is missing. */
	if ((advice == MADV_COLLAPSE || advice == MADV_POPULATE_WRITE) && bytes >= CT_MIB) {
		const char *name = advice == MADV_COLLAPSE ? "collapse" : "populate";

		syscall(SYS_get_mempolicy, &policy, NULL, 0, NULL, 0);
		log_call("%s bytes=%zu helper=%d policy=%d", name, bytes, is_helper, policy);
		if (setting_is("await_helper", WHOLE_HOST, name))
			await_helper(is_helper);
		if (advice == MADV_COLLAPSE)
			standin_skip_us((uint64_t)setting_number("collapse_us", WHOLE_HOST, 0));
	}
	return (int)syscall(SYS_madvise, start, bytes, advice);
}
