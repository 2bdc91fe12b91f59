/* SPDX-License-Identifier: Apache-2.0 */
/* Where allocations end. The driver refuses a copy that runs from one into the next. */
#pragma once

#include "copy/batch/rows.h"

/* Whether every entry stays within one allocation on each side. The batch must have no rows. */
bool ct_batch_keeps_to_allocations(const struct ct_batch *batch);

/* Whether an entry or a layer crosses a seam: the end of a range of pinned memory. */
bool ct_batch_has_seams(const struct ct_batch *batch);

/* Lists a batch that has no rows, with its entries cut at the seams. */
CUresult ct_batch_cut_at_seams(const struct ct_batch *batch, struct ct_list *cut);
