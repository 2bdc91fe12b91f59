/* Cutting a comparison into a few ranges, with a strategy for each. Pure. */
#pragma once

#include "probe/fit/comparison.h"

/*
 * Returns a strategy for each point, to be freed, or NULL when out of memory. Each is CT_BY_FLAG
 * or one of the two `rivals`, and a rival is never slower at its point than the default or the
 * fixed rule's choice. Together they have the least summed loss, where a rival carries its margin
 * as a handicap and each cut has a price.
 */
unsigned char *ct_segment(const struct ct_comparison *comparison, const int rivals[2]);
