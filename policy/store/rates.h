/* SPDX-License-Identifier: Apache-2.0 */
/*
 * How fast the host's side of a copy runs without copytune, on one thread and on memory that is not
 * in the cache. These rates decide nothing. They serve to estimate the time that a job saves.
 */
#pragma once

#include "policy/policy.h"

enum ct_rate {
	CT_RATE_UPLOAD,      /* the driver, from pageable memory whose pages are present */
	CT_RATE_DOWNLOAD,    /* the driver, into such memory */
	CT_RATE_ALLOC,       /* cuMemHostAlloc() */
	CT_RATE_REGISTER,    /* cuMemHostRegister() of memory that has no pages yet */
	CT_RATE_MEMCPY,      /* into pinned memory */
	CT_RATE_LONG_MEMCPY, /* the same, so long that the C library bypasses the cache */
	CT_RATE_PREAD,       /* from the page cache into pinned memory */
	CT_RATE_FILE_PAGES,  /* the page faults of a file that has just been mapped */
	CT_RATE_NEW_PAGES,   /* those of new memory */
	CT_RATE_HUGE_PAGES,  /* those of new memory that asks for huge pages */
	CT_RATE_END,
};

/*
 * Reads an entry's `plain_gb_s`, such as "upload 7.1, alloc 2.5". A rate that is missing or cannot
 * be read gets a typical value. Returns whether none did.
 */
bool ct_rates_parse(const char *text, double gb_s[CT_RATE_END]);

/* Leaves out the rates that are 0. */
void ct_rates_format(const double gb_s[CT_RATE_END], char text[CT_RATES_TEXT_BYTES]);
