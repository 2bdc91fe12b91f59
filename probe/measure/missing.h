/* SPDX-License-Identifier: Apache-2.0 */
/* Telling a GPU that has vanished from one that is hidden from this process, or was replaced. */
#pragma once

#include "probe/measure/inventory.h"

/*
 * Sets or clears `missing_s` in this host's entries, and leaves it alone where this process cannot
 * tell. It does not use the driver. Returns whether anything changed.
 */
bool ct_inventory_note_missing(const struct ct_inventory *inventory, struct ct_policy *policy);

/* Whether the entry's GPU is missing from this host. A shared policy also has other hosts' GPUs. */
bool ct_is_missing_here(const struct ct_entry *entry);

/* Whether two entries are of one host, and of one GPU or PCI address there. */
bool ct_same_place(const struct ct_origin *a, const struct ct_origin *b);
