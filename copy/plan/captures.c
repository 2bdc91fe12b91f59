/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/plan/captures.h"

#include <pthread.h>

#include "base/macros.h"
#include "copy/driver/per_context.h"
#include "policy/forms.h"

/* Beyond this many kinds of batch, the oldest is forgotten. */
#define MOST_KINDS 256

struct kind {
	size_t count; /* 0 for strided copies, which are one node however many */
	unsigned generation, usable;
	int route, strategy;
};

struct captures {
	struct ct_per_context record;
	size_t count;
	struct kind kinds[MOST_KINDS];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ct_per_context_list list;

static int find_or_add(struct captures *captures, struct kind kind)
{
	for (size_t i = 0; i < CT_MIN(captures->count, MOST_KINDS); i++) {
		const struct kind *known = &captures->kinds[i];

		if (known->count == kind.count && known->route == kind.route &&
		    known->usable == kind.usable && known->generation == kind.generation)
			return known->strategy;
	}
	captures->kinds[captures->count++ % MOST_KINDS] = kind;
	return kind.strategy;
}

int ct_captures_first_strategy(const struct ct_context *context,
			       const struct copytune_question *question,
			       const struct copytune_answer *answer)
{
	struct captures *captures = ct_per_context(&list, sizeof(*captures), context);
	struct kind kind = { ct_form_is_strided(question->form) ? 0 : question->count,
			     answer->generation, question->strategies, question->route,
			     answer->strategy };
	int strategy;

	pthread_mutex_lock(&lock);
	strategy = captures ? find_or_add(captures, kind) : kind.strategy;
	pthread_mutex_unlock(&lock);
	return strategy;
}

void ct_captures_forget(const struct ct_context *context)
{
	struct captures *captures = list ? ct_per_context(&list, sizeof(*captures), context) : NULL;

	pthread_mutex_lock(&lock);
	if (captures)
		captures->count = 0;
	pthread_mutex_unlock(&lock);
}
