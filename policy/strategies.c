/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/strategies.h"

const struct ct_words ct_strategies = CT_WORDS("strategy", ct_strategy_table);

unsigned ct_strategies_switched_on(void)
{
	return CT_ALL_STRATEGIES &
	       ~(!ct_environment_switch("COPYTUNE_KERNEL", true) << COPYTUNE_STRATEGY_KERNEL |
		 !ct_environment_switch("COPYTUNE_STAGED", true) << COPYTUNE_STRATEGY_STAGED);
}
