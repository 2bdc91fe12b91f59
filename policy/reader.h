/* From a YAML tree to a policy: what read.c and read_entry.c share. */
#pragma once

#include "policy/policy.h"

struct ct_reader {
	const struct ct_input *input;
	struct ct_error *error;
	bool lenient; /* a program wrote the file, so an unknown key is a later release's */
};

static inline int ct_reader_blame(const struct ct_reader *reader, const struct ct_node *node,
				  int status)
{
	return ct_input_blame(reader->input, node->line, status, reader->error);
}

int ct_reader_expect(const struct ct_reader *reader, const struct ct_node *node,
		     enum ct_node_type type);

typedef int ct_member_reader(const struct ct_reader *reader, const struct ct_node *node, int key,
			     void *target);

/* Calls `read` for each child whose key is among `keys`. */
int ct_read_mapping(const struct ct_reader *reader, const struct ct_node *mapping,
		    const struct ct_words *keys, ct_member_reader *read, void *target);

int ct_read_threshold(const struct ct_reader *reader, const struct ct_node *node, size_t *bytes);

/* Free `entry` whether or not this succeeds. */
int ct_read_entry(const struct ct_reader *reader, const struct ct_node *mapping,
		  struct ct_entry *entry);
