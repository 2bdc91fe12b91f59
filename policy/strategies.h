/* SPDX-License-Identifier: Apache-2.0 */
/* The table of strategies. It states every fact that decides where a strategy may run. */
#pragma once

#include "policy/forms.h"
#include "policy/ranges.h"
#include "policy/routes.h"

struct ct_strategy {
	const char *name;
	unsigned routes;       /* the routes that it serves, as bits */
	unsigned needs_sms_on; /* the routes on which it uses SMs, if the flag works */
	unsigned waits_on;     /* routes on which it blocks, but the batch call does not */
	bool is_urgent;        /* its kernel runs at the highest stream priority */
	bool under_capture;    /* it can be captured into a graph */
	bool takes_strides, takes_indices; /* without a list of rows or blocks */
	bool crosses_allocations;          /* one copy may span adjacent allocations */
	unsigned restriction;              /* the COPYTUNE_NO_* bit that rules it out, if any */
	int layer;                         /* the ranges in which the fit names it */
};

/*
 * X(value, name, the other members). A new strategy is a row here, and a file in copy/strategies/
 * that defines ct_NAME_ops. Values run from 1, without gaps.
 */
/* clang-format off */
#define CT_STRATEGY_ROWS(X) \
	X(COPYTUNE_STRATEGY_LOOP, loop, .routes = CT_ON_ANY, .needs_sms_on = CT_ON(D2D), \
	  .waits_on = CT_ON(PAGEABLE_D2H), .under_capture = true, .takes_strides = true, \
	  .restriction = COPYTUNE_NO_LOOP, .layer = CT_BEST_LAYER) \
	X(COPYTUNE_STRATEGY_BATCH, batch, .routes = CT_ON_ANY, .needs_sms_on = CT_ON(D2D), \
	  .layer = CT_FLAG_LAYER) \
	X(COPYTUNE_STRATEGY_OVERLAP, overlap, .routes = CT_ON_ANY, .layer = CT_FLAG_LAYER) \
	X(COPYTUNE_STRATEGY_KERNEL, kernel, .routes = CT_ON(D2D) | CT_ON_PINNED, \
	  .needs_sms_on = CT_ON_ANY, .is_urgent = true, .under_capture = true, \
	  .takes_strides = true, .takes_indices = true, .crosses_allocations = true, \
	  .restriction = COPYTUNE_NO_KERNEL, .layer = CT_BEST_LAYER) \
	X(COPYTUNE_STRATEGY_STAGED, staged, .routes = CT_ON_PAGEABLE, .takes_strides = true, \
	  .layer = CT_PREFERRED_LAYER)
/* clang-format on */

#define CT_COUNT_ROW(...) +1
#define CT_STRATEGY_END (1 CT_STRATEGY_ROWS(CT_COUNT_ROW))
#define ct_for_each_strategy(s) for (int s = 1; s < CT_STRATEGY_END; s++)

/* Sets of strategies, as bits. The batch calls are the driver's, without and with its flag. */
#define CT_ALL_STRATEGIES ((1U << CT_STRATEGY_END) - 2)
#define CT_BATCH_CALLS (1U << COPYTUNE_STRATEGY_BATCH | 1U << COPYTUNE_STRATEGY_OVERLAP)
#define ct_for_each_in(s, set)                                                                     \
	ct_for_each_strategy(s)                                                                    \
		if ((set)&1U << s)

/* The table is in this header so that the compiler can reduce the functions below to constants. */
#define CT_TABLE_ROW(value, word, ...) [value] = { .name = #word, __VA_ARGS__ },
static const struct ct_strategy ct_strategy_table[] = { CT_STRATEGY_ROWS(CT_TABLE_ROW) };
extern const struct ct_words ct_strategies;

/* The strategies that serve a route. Without `may_wait`, only those that do not block. */
static inline unsigned ct_strategies_on(int route, bool may_wait)
{
	unsigned set = 0;

#pragma GCC unroll 8
	ct_for_each_strategy(s) {
		const struct ct_strategy *row = &ct_strategy_table[s];

		set |= ((row->routes & ~(may_wait ? 0 : row->waits_on)) >> route & 1) << s;
	}
	return set;
}

/* The strategies that these COPYTUNE_NO_* bits leave. Both bits leave only the batch calls. */
static inline unsigned ct_strategies_left_by(unsigned restrictions)
{
	unsigned set = 0;

#pragma GCC unroll 8
	ct_for_each_strategy(s)
		set |= (unsigned)!(ct_strategy_table[s].restriction & restrictions) << s;
	return (restrictions & COPYTUNE_FLAGS_ONLY) == COPYTUNE_FLAGS_ONLY ? CT_BATCH_CALLS : set;
}

static inline unsigned ct_strategies_under_capture(void)
{
	unsigned set = 0;

	ct_for_each_strategy(s)
		set |= (unsigned)ct_strategy_table[s].under_capture << s;
	return set;
}

static inline unsigned ct_strategies_for_form(int form)
{
	unsigned set = 0;

#pragma GCC unroll 8
	ct_for_each_strategy(s) {
		const struct ct_strategy *row = &ct_strategy_table[s];

		if (form == COPYTUNE_FORM_BATCH ||
		    (ct_form_is_strided(form) ? row->takes_strides : row->takes_indices))
			set |= 1U << s;
	}
	return set;
}

/* The strategies that $COPYTUNE_KERNEL and $COPYTUNE_STAGED have not turned off. */
unsigned ct_strategies_switched_on(void);

static inline bool ct_is_batch_call(int strategy)
{
	return CT_BATCH_CALLS & 1U << strategy;
}
