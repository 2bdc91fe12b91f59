/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The long ranges that the program has pinned, for memcpy(), which cannot ask the driver. No call
 * takes a lock. An answer may be out of date, so it may decide only how fast something is done.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A range beyond the table's room is not noted. */
void ct_pinned_ranges_add(const void *start, size_t bytes);
void ct_pinned_ranges_remove(const void *start);

/* Removes the ranges that the driver no longer knows, as after the end of a context. */
void ct_pinned_ranges_prune(void);

/* Whether one range holds all of these bytes. It is async-signal-safe. */
bool ct_pinned_ranges_hold(const void *start, size_t bytes);
