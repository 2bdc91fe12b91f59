/* From samples to a policy's entry. Pure. docs/method.md states the rules. */
#pragma once

#include "probe/grid.h"

/*
 * Fills `entry`, to be freed with ct_entry_free(). `stored` is the entry that it will replace, or
 * NULL; its values stay unless the samples beat them by more than the noise.
 */
int ct_fit(const struct ct_recording *recording, const struct ct_entry *stored,
	   struct ct_entry *entry, struct ct_error *error);
