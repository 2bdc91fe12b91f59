/* SPDX-License-Identifier: Apache-2.0 */
#include "base/field.h"

#include <stdio.h>

#include "base/format.h"
#include "base/quantity.h"
#include "base/text.h"

int ct_field_parse(const struct ct_field *field, void *owner, const char *text,
		   struct ct_error *error)
{
	void *value = (char *)owner + field->offset;

	switch (field->type) {
	case CT_FIELD_CUDA:
		return ct_parse_cuda(text, value, error);
	case CT_FIELD_TIME:
		return ct_parse_time(text, value, error);
	case CT_FIELD_SWITCH:
		return ct_parse_bool(text, value, error);
	case CT_FIELD_THRESHOLD:
		return ct_parse_threshold(text, value, error);
	case CT_FIELD_COUNT:
		return ct_parse_count(text, value, error);
	case CT_FIELD_FIGURE:
		return ct_parse_decimal(text, value, error);
	default:
		ct_text_copy(value, field->bytes, text);
		return 0;
	}
}

const char *ct_field_text(const struct ct_field *field, const void *owner,
			  struct ct_short_text *room)
{
	const void *value = (const char *)owner + field->offset;

	switch (field->type) {
	case CT_FIELD_OTHER:
		return "";
	case CT_FIELD_TEXT:
		return value;
	case CT_FIELD_SWITCH:
		return *(const bool *)value ? "true" : "false";
	case CT_FIELD_CUDA:
		*room = ct_cuda_text(*(const int *)value);
		break;
	case CT_FIELD_TIME:
		*room = ct_time_text(*(const int64_t *)value);
		break;
	case CT_FIELD_THRESHOLD:
		*room = ct_threshold_text(*(const size_t *)value);
		break;
	case CT_FIELD_COUNT:
		snprintf(room->text, sizeof(room->text), "%.0zu", *(const size_t *)value);
		break;
	case CT_FIELD_FIGURE:
		*room = ct_figure_text(*(const double *)value);
	}
	return room->text;
}
