/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/faults.h"

#include <signal.h>
#include <unistd.h>

static bool is_handled(int signal)
{
	struct sigaction action;

	return sigaction(signal, NULL, &action) ||
	       (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN);
}

bool ct_faults_are_handled(void)
{
	return is_handled(SIGSEGV) || is_handled(SIGBUS);
}

/*
 * For each "remote" address Linux takes a lock and pins the page, and threads contend for both. So
 * the bytes are "local", and pass through one remote buffer.
 */
static void flush(struct ct_page_check *check)
{
	char bytes[CT_CHECKED_PAGES];
	struct iovec buffer = { bytes, check->count };
	ssize_t count = (ssize_t)check->count;
	pid_t self = getpid();

	if (process_vm_writev(self, check->srcs, check->count, &buffer, 1, 0) != count ||
	    process_vm_readv(self, check->dsts, check->count, &buffer, 1, 0) != count)
		check->has_failed = true;
	check->count = 0;
}

void ct_page_check_add(struct ct_page_check *check, void *dst, const void *src)
{
	check->dsts[check->count] = (struct iovec){ dst, 1 };
	check->srcs[check->count++] = (struct iovec){ (void *)src, 1 };
	if (check->count == CT_CHECKED_PAGES)
		flush(check);
}

bool ct_page_check_end(struct ct_page_check *check)
{
	if (check->count)
		flush(check);
	return !check->has_failed;
}
