#include "policy/ranges.h"

#include <string.h>

#include "base/array.h"
#include "base/quantity.h"
#include "base/text.h"
#include "policy/vocabulary.h"

bool ct_ranges_append(struct ct_ranges *ranges, size_t from_count, size_t up_to_bytes, int strategy)
{
	struct ct_range *items;

	if (ranges->count) {
		struct ct_range *last = &ranges->items[ranges->count - 1];

		if (last->from_count == from_count && last->strategy == strategy) {
			last->up_to_bytes = up_to_bytes;
			return true;
		}
	}
	items = ct_array_grow(ranges->items, ranges->count, sizeof(*items));
	if (!items)
		return false;
	ranges->items = items;
	items[ranges->count++] = (struct ct_range){ from_count, up_to_bytes, strategy };
	return true;
}

/* How many ranges have a from_count of at most `count`. */
static size_t rank(const struct ct_ranges *ranges, size_t count)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->items[middle].from_count <= count)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct ct_range *ct_ranges_row(const struct ct_ranges *ranges, size_t count)
{
	size_t first = rank(ranges, count);

	if (first-- == 0)
		return NULL;
	while (first > 0 && ranges->items[first - 1].up_to_bytes != SIZE_MAX)
		first--;
	return &ranges->items[first];
}

/* Moves the text before the next '<' into `word`; true if `separator` follows, and skips that. */
static bool take_word(const char **text, const char *separator, struct ct_short_text *word)
{
	size_t length = strcspn(*text, "<");

	ct_text_copy(word->text, CT_MIN(length + 1, sizeof(word->text)), *text);
	*text += length;
	if (length >= sizeof(word->text) || strncmp(*text, separator, strlen(separator)) != 0)
		return false;
	*text += strlen(separator);
	return true;
}

int ct_row_parse(struct ct_ranges *ranges, size_t from_count, const char *text, bool lenient,
		 struct ct_error *error)
{
	const char *rest = text;
	size_t below_bytes = 0;

	while (below_bytes != SIZE_MAX) {
		struct ct_short_text name, bound;
		bool bounded = take_word(&rest, "<=", &name);
		bool valid = *ct_skip_blanks(name.text) &&
			     (bounded ? take_word(&rest, "<", &bound) : !*rest);
		size_t up_to_bytes = SIZE_MAX;
		int strategy = CT_BY_FLAG;

		if (valid && bounded && ct_parse_size(bound.text, &up_to_bytes, error))
			return EX_DATAERR;
		if (!valid || up_to_bytes <= below_bytes || (bounded && up_to_bytes == SIZE_MAX))
			return ct_fail(error, EX_DATAERR,
				       "'%.80s' is not a row of ranges; write rising sizes between "
				       "strategies, as in 'overlap <= 184KiB < batch'",
				       text);
		if (lenient)
			strategy = ct_word_find(&ct_strategies, name.text);
		else if (!ct_name_is(name.text, "flag") &&
			 ct_word_parse(&ct_strategies, name.text, &strategy, error))
			return EX_DATAERR;
		if (!ct_ranges_append(ranges, from_count, up_to_bytes, strategy))
			return ct_fail_memory(error);
		below_bytes = up_to_bytes;
	}
	return 0;
}
