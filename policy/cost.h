/* SPDX-License-Identifier: Apache-2.0 */
/* Choosing by what the GPU is doing now. Pure. */
#pragma once

#include "policy/view.h"

/* The answer of copytune_ask(), but for its generation. */
struct copytune_answer ct_view_answer(const struct ct_view *view,
				      const struct copytune_question *question);
