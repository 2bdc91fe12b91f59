/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/strategies/staged/faults.h"

#include "base/macros.h"

static size_t bytes_to_next_page(const char *address)
{
	return CT_LEAST_PAGE_BYTES - (uintptr_t)address % CT_LEAST_PAGE_BYTES;
}

struct check {
	struct ct_page_check pages;
	bool is_upload;
	uintptr_t last_page;
};

static void add_pages(void *context, char *host, char *pinned, size_t bytes)
{
	struct check *check = context;
	char *dst = check->is_upload ? pinned : host, *src = check->is_upload ? host : pinned;

	for (size_t offset = 0; offset < bytes; offset += bytes_to_next_page(host + offset)) {
		uintptr_t page = (uintptr_t)(host + offset) / CT_LEAST_PAGE_BYTES;

		if (page != check->last_page)
			ct_page_check_add(&check->pages, dst + offset, src + offset);
		check->last_page = page;
	}
}

bool ct_extent_is_accessible(const struct ct_layout *layout, struct ct_extent extent)
{
	struct check check = { .is_upload = layout->is_upload, .last_page = UINTPTR_MAX };

	ct_layout_visit(layout, extent, add_pages, &check);
	return ct_page_check_end(&check.pages);
}

/* The stream's earlier work may be writing there, so the store is atomic. */
void ct_destinations_touch(const struct ct_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		const struct ct_rows *rows = batch->rows;
		char *dst =
			rows ? (char *)*batch->dsts + i * rows->dst.stride_bytes : batch->dsts[i];
		size_t bytes = rows ? rows->bytes : batch->sizes[i];

		for (size_t offset = 0; offset < bytes; offset += bytes_to_next_page(dst + offset))
			__atomic_fetch_or((volatile char *)dst + offset, 0, __ATOMIC_RELAXED);
	}
}
