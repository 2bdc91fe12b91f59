/* SPDX-License-Identifier: Apache-2.0 */
/* A new entry with the choices of an old one, its basis, and a GPU's own figures. Pure. */
#pragma once

#include "probe/samples/samples.h"

/* How the `method` starts of a recording that holds only those figures. */
#define CT_CHECK_METHOD PACKAGE_STRING " check"

/* Whether either figure is more than `ratio` times the other. */
static inline bool ct_is_apart(double a, double b, double ratio)
{
	return a > ratio * b || b > ratio * a;
}

bool ct_recording_is_check(const struct ct_recording *recording);

/* The entry that might serve: the GPU's own, else that of a like GPU in its host, else NULL. */
const struct ct_entry *ct_find_basis(const struct ct_policy *policy,
				     const struct ct_origin *origin);

/* Whether figures from ct_fit_figures() are too far from the basis's for its choices to hold. */
bool ct_figures_differ(const struct ct_entry *figures, const struct ct_entry *basis,
		       struct ct_error *why);

/* As ct_fit(). */
int ct_fit_renewed(const struct ct_recording *recording, const struct ct_entry *basis,
		   struct ct_entry *entry, struct ct_error *error);
