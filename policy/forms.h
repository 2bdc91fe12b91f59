/* SPDX-License-Identifier: Apache-2.0 */
/* The forms in which copies are given. */
#pragma once

#include <stdbool.h>

#include "policy/copytune.h"

/* Each form below this value has its own times in a policy. */
#define CT_TIMED_FORM_END (COPYTUNE_FORM_HOST_STRIDED + 1)
#define ct_for_each_timed_form(form) for (int form = 0; (form) < CT_TIMED_FORM_END; (form)++)
#define ct_for_each_strided_form(form)                                                             \
	for (int form = COPYTUNE_FORM_STRIDED; (form) < CT_TIMED_FORM_END; (form)++)

/* The alignment that `is_unaligned` in struct copytune_question refers to. */
#define CT_ALIGNED_BYTES 16

static inline bool ct_form_is_strided(int form)
{
	return form == COPYTUNE_FORM_STRIDED || form == COPYTUNE_FORM_HOST_STRIDED;
}
