/* SPDX-License-Identifier: Apache-2.0 */
/* A struct's members by name, so that one table serves both to read a file and to write it. */
#pragma once

#include "base/error.h"

enum ct_field_type {
	CT_FIELD_OTHER, /* left to the table's owner */
	CT_FIELD_TEXT,  /* char[] */
	CT_FIELD_CUDA,  /* int */
	CT_FIELD_TIME,  /* int64_t */
	/* These are never quoted. */
	CT_FIELD_SWITCH,    /* bool */
	CT_FIELD_THRESHOLD, /* size_t */
	CT_FIELD_COUNT,     /* size_t */
	CT_FIELD_FIGURE,    /* double */
};

struct ct_field {
	const char *name;
	enum ct_field_type type;
	size_t offset, bytes;
};

#define CT_FIELD(name, type, owner, member)                                                        \
	{                                                                                          \
		name, CT_FIELD_##type, offsetof(struct owner, member),                             \
			sizeof(((struct owner *)0)->member)                                        \
	}

int ct_field_parse(const struct ct_field *field, void *owner, const char *text,
		   struct ct_error *error);

/* The value as text, which may lie in `room`. It is "" for a value that is not known. */
const char *ct_field_text(const struct ct_field *field, const void *owner,
			  struct ct_short_text *room);
