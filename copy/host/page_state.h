/* SPDX-License-Identifier: Apache-2.0 */
/* The page faults that a copy takes in pageable memory. They can cost more than the copying. */
#pragma once

#include <stddef.h>

enum ct_page_state {
	CT_NO_FAULTS,
	CT_FILE_FAULTS, /* the source is a file that has just been mapped */
	CT_NEW_FAULTS,  /* the destination has no pages yet */
	CT_HUGE_FAULTS, /* the same, and the program gets huge pages there */
};

/*
 * Both look at a page or two of a range that is about to be copied, and leave those pages mapped.
 * They are async-signal-safe, and keep errno.
 */
enum ct_page_state ct_source_state(const void *src, size_t bytes);
enum ct_page_state ct_destination_state(void *dst, size_t bytes);
