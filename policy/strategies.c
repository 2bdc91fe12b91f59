#include "policy/strategies.h"

#define ROW(value, word, ...) [value] = { .name = #word, __VA_ARGS__ },
const struct ct_strategy ct_strategy_table[CT_STRATEGY_END] = { CT_STRATEGY_ROWS(ROW) };
const struct ct_words ct_strategies = CT_WORDS("strategy", ct_strategy_table);

unsigned ct_strategies_on(int route, bool may_wait)
{
	unsigned set = 0;

	ct_for_each_strategy(s)
		if (ct_strategy_table[s].routes & ~(may_wait ? 0 : ct_strategy_table[s].waits_on) &
		    1U << route)
			set |= 1U << s;
	return set;
}

unsigned ct_strategies_left_by(unsigned restrictions, bool with_newer)
{
	unsigned set = CT_FLAGS;

	with_newer &= (restrictions & COPYTUNE_FLAGS_ONLY) != COPYTUNE_FLAGS_ONLY;
	ct_for_each_strategy(s)
		if (ct_strategy_table[s].restriction
			    ? ct_strategy_table[s].restriction & ~restrictions
			    : with_newer)
			set |= 1U << s;
	return set;
}

unsigned ct_strategies_under_capture(void)
{
	unsigned set = 0;

	ct_for_each_strategy(s)
		set |= (unsigned)ct_strategy_table[s].under_capture << s;
	return set;
}
