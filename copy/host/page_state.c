/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/page_state.h"

#include <errno.h>
#include <stdint.h>

#include "copy/host/cpu_copy.h"
#include "copy/host/pages.h"

enum ct_page_state ct_source_state(const void *src, size_t bytes)
{
	int saved_errno = errno;
	bool is_unmapped = ct_page_was_unmapped((const char *)src + ct_sample_page_offset(bytes));

	errno = saved_errno;
	return is_unmapped ? CT_FILE_FAULTS : CT_NO_FAULTS;
}

/* Not the middle page, by which the copy itself finds out whether the pages are missing. */
enum ct_page_state ct_destination_state(void *dst, size_t bytes)
{
	uintptr_t sample = (uintptr_t)dst + bytes / 8 * 7;
	uintptr_t in_same_huge_page = sample ^ CT_HUGE_PAGE_BYTES / 2;
	enum ct_page_state state = CT_NO_FAULTS;
	int saved_errno = errno;

	if (ct_page_was_untouched((void *)sample))
		state = in_same_huge_page - (uintptr_t)dst < bytes &&
					!ct_page_was_untouched((void *)in_same_huge_page)
				? CT_HUGE_FAULTS
				: CT_NEW_FAULTS;
	errno = saved_errno;
	return state;
}
