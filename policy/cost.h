/* SPDX-License-Identifier: Apache-2.0 */
/* The cost model: it adds times, waits and the form of the copies to the choice of view.h. */
#pragma once

#include "policy/view.h"

/* The answer of copytune_ask(), without `generation`. It does no I/O and ignores both `size`s. */
struct copytune_answer ct_view_answer(const struct ct_view *view,
				      const struct copytune_question *question);
