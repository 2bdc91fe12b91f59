/* SPDX-License-Identifier: Apache-2.0 */
/* The rules that can choose a strategy, and the phrase that names each rule to people. */
#pragma once

enum ct_rule {
	CT_RULE_FIXED,
	CT_RULE_FLAG_RANGES, /* these three have the values of enum ct_layer */
	CT_RULE_BEST_RANGES,
	CT_RULE_PREFERRED_RANGES,
	CT_RULE_MEASURED_THRESHOLD,
	CT_RULE_SET_THRESHOLD,
	CT_RULE_DISABLED,
	CT_RULE_OTHER_FLAG_BARRED,
	CT_RULE_UNALIGNED,
	CT_RULE_UNEVEN,
	CT_RULE_WAITS,
	CT_RULE_OTHER_FLAG_DROPPED,
	CT_RULE_NO_BATCH_CALL,
	CT_RULE_NOTHING_ELSE,
	CT_RULE_STRIDED_TIMES,
	CT_RULE_NO_STRIDED_TIMES,
	CT_RULE_AS_CONTIGUOUS,
	CT_RULE_NARROW_ROWS,
	CT_RULE_BUSY_GOAL,
	CT_RULE_DEVICE_INDICES,
	CT_RULE_END,
};

#define CT_PHRASE_BYTES 48

/* The texts for `reason` in struct copytune_answer. Arrays, unlike pointers, need no relocation. */
extern const char ct_rule_phrases[CT_RULE_END][CT_PHRASE_BYTES];
