#include "policy/strategies.h"

const struct ct_words ct_strategies = CT_WORDS("strategy", ct_strategy_table);
