/* SPDX-License-Identifier: Apache-2.0 */
/* Arrays that grow one element at a time. */
#pragma once

#include <stdlib.h>

/*
 * Returns `array` with room for one more element than its `count`, or NULL with `array` intact.
 * The capacity is implied: the power of two at or above the count.
 */
static inline void *ct_array_grow(void *array, size_t count, size_t element_bytes)
{
	if (array && (count & (count - 1)) != 0)
		return array;
	return reallocarray(array, count ? 2 * count : 1, element_bytes);
}
