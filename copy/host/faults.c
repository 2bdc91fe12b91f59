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

/* Unlike MADV_POPULATE_READ, this scales over threads. */
static void flush(struct ct_page_check *check)
{
	ssize_t copied = (check->writes_pageable ? process_vm_writev : process_vm_readv)(
		getpid(), check->pinned, check->count, check->pageable, check->count, 0);

	check->has_failed |= copied != (ssize_t)check->count;
	check->count = 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes through one of them */
void ct_page_check_add(struct ct_page_check *check, char *pageable, char *pinned)
{
	check->pageable[check->count] = (struct iovec){ pageable, 1 };
	check->pinned[check->count++] = (struct iovec){ pinned, 1 };
	if (check->count == CT_CHECKED_PAGES)
		flush(check);
}

bool ct_page_check_end(struct ct_page_check *check)
{
	if (check->count)
		flush(check);
	return !check->has_failed;
}
