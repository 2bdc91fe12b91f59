/* SPDX-License-Identifier: Apache-2.0 */
/* From a YAML tree to a policy: what read.c and read_entry.c share. */
#pragma once

#include "policy/policy.h"

struct ct_reader {
	const struct ct_input *input;
	struct ct_error *error;
	/*
	 * NULL for a file that a person wrote, where an unknown word is an error. In a generated
	 * file it may come from a later release, so it is skipped, and the first one is noted here.
	 */
	struct ct_error *ignored;
};

/* If `status` is a failure, puts the file's name and the node's line before its message. */
static inline int ct_reader_blame(const struct ct_reader *reader, const struct ct_node *node,
				  int status)
{
	return ct_input_blame(reader->input, node->line, status, reader->error);
}

#define ct_reader_refuse(reader, node, ...)                                                        \
	ct_input_refuse((reader)->input, (node)->line, (reader)->error, __VA_ARGS__)

int ct_reader_expect(const struct ct_reader *reader, const struct ct_node *node,
		     enum ct_node_type type);

/* Looks up `text`, which is part of `node`. An unknown word that is skipped has the value 0. */
int ct_read_word(const struct ct_reader *reader, const struct ct_node *node,
		 const struct ct_words *words, const char *text, int *value);

typedef int ct_member_reader(const struct ct_reader *reader, const struct ct_node *node, int key,
			     void *target);

/* Calls `read` for each child whose key is among `keys`. */
int ct_read_mapping(const struct ct_reader *reader, const struct ct_node *mapping,
		    const struct ct_words *keys, ct_member_reader *read, void *target);

int ct_read_field(const struct ct_reader *reader, const struct ct_node *node,
		  const struct ct_field *field, void *owner);

/* Like ct_read_field(), for a variable that is not in a field table. */
#define ct_read_value(reader, node, type_, value)                                                  \
	ct_read_field(reader, node, &(struct ct_field){ .type = CT_FIELD_##type_ }, value)

/* Adds a list of strategies to a set. */
int ct_read_strategies(const struct ct_reader *reader, const struct ct_node *list, unsigned *set);

/* Free `entry` whether or not this succeeds. */
int ct_read_entry(const struct ct_reader *reader, const struct ct_node *mapping,
		  struct ct_entry *entry);
