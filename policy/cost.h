/* SPDX-License-Identifier: Apache-2.0 */
/* The cost model: it adds times, waits and the form of the copies to the choice of view.h. */
#pragma once

#include "policy/view.h"

/* The answer of copytune_ask(), without `generation`. It does no I/O and ignores both `size`s. */
void ct_view_ask(const struct ct_view *view, const struct copytune_question *question,
		 struct copytune_answer *answer);

/* The same as a value. Every copy calls copytune_ask(), which avoids the cost of that value. */
static inline struct copytune_answer ct_view_answer(const struct ct_view *view,
						    const struct copytune_question *question)
{
	struct copytune_answer answer;

	ct_view_ask(view, question, &answer);
	return answer;
}
