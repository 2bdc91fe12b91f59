/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Faults in the program's memory. A handler may fill the page, or jump out of the call, and both
 * work only on the calling thread with no job under way. So where the process has a handler, a
 * helper copies a piece only after a check that it cannot fault.
 */
#pragma once

#include <stdbool.h>
#include <sys/uio.h>

#define CT_CHECKED_PAGES 64

/* Whether SIGSEGV or SIGBUS has a handler. If not, a fault on any thread ends the process. */
bool ct_faults_are_handled(void);

/* Has Linux copy single bytes, so that a fault is an error and no signal. It starts as zeros. */
struct ct_page_check {
	bool has_failed;
	size_t count;
	struct iovec dsts[CT_CHECKED_PAGES], srcs[CT_CHECKED_PAGES];
};

/* Adds a byte to copy. That also makes its two pages, if they are missing. */
void ct_page_check_add(struct ct_page_check *check, void *dst, const void *src);

/* Whether every byte was copied. */
bool ct_page_check_end(struct ct_page_check *check);
