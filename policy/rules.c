/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/rules.h"

#include "policy/ranges.h"

_Static_assert((int)CT_RULE_FLAG_RANGES == CT_FLAG_LAYER &&
		       (int)CT_RULE_BEST_RANGES == CT_BEST_LAYER &&
		       (int)CT_RULE_PREFERRED_RANGES == CT_PREFERRED_LAYER,
	       "ct_entry_choose() turns a layer into its rule");

const char ct_rule_phrases[CT_RULE_END][CT_PHRASE_BYTES] = {
	[CT_RULE_FIXED] = "the fixed rule",
	[CT_RULE_FLAG_RANGES] = "the entry's 'flag' ranges",
	[CT_RULE_BEST_RANGES] = "the entry's 'best' ranges",
	[CT_RULE_PREFERRED_RANGES] = "the entry's 'preferred' ranges",
	[CT_RULE_MEASURED_THRESHOLD] = "the measured threshold",
	[CT_RULE_SET_THRESHOLD] = "the set threshold",
	[CT_RULE_DISABLED] = "the host's configuration says 'enabled: false'",
	[CT_RULE_OTHER_FLAG_BARRED] = "the host's configuration allows only this flag",
	[CT_RULE_UNALIGNED] = "the rule for a single unaligned copy",
	[CT_RULE_UNEVEN] = "cheaper for the small copies of an uneven batch",
	[CT_RULE_WAITS] = "a cheaper queue, given the waits",
	[CT_RULE_OTHER_FLAG_DROPPED] = "the other flag copied wrongly",
	[CT_RULE_NO_BATCH_CALL] = "in place of the batch call",
	[CT_RULE_NOTHING_ELSE] = "nothing else is allowed",
	[CT_RULE_STRIDED_TIMES] = "the entry's strided times",
	[CT_RULE_NO_STRIDED_TIMES] = "no strided times were measured",
	[CT_RULE_AS_CONTIGUOUS] = "the choice for the same bytes with no gaps",
	[CT_RULE_NARROW_ROWS] = "staging narrow rows needs the kernel",
	[CT_RULE_BUSY_GOAL] = "the busy goal keeps rows on the copy engine",
	[CT_RULE_DEVICE_INDICES] = "the indices are on the device",
};
