/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A YAML document as a tree, with the guards that libyaml leaves to its caller: limits on size and
 * depth, and no alias, second document or repeated key.
 */
#pragma once

#include "base/input.h"

#define CT_YAML_MAX_DEPTH 16
#define CT_YAML_MAX_CHILDREN 4096 /* in one list or mapping */
#define CT_YAML_MAX_VALUES 500000 /* in all */

enum ct_node_type {
	CT_NODE_SCALAR,
	CT_NODE_LIST,
	CT_NODE_MAPPING,
};

struct ct_node {
	enum ct_node_type type;
	unsigned line;
	const char *key;  /* NULL unless the parent is a mapping */
	const char *text; /* "" unless a scalar */
	struct ct_node *children, *next;
};

#define ct_for_each_child(child, node)                                                             \
	for (const struct ct_node *child = (node)->children; child; child = child->next)

struct ct_yaml_tree {
	const struct ct_input *input;
	const struct ct_node *root; /* a mapping; without children when the text has none */
	unsigned last_line;         /* on which a value starts */
	struct ct_block *blocks;
};

/* The tree borrows `input`. On failure it holds what came before the fault; free it either way. */
int ct_yaml_parse(const struct ct_input *input, struct ct_yaml_tree *tree, struct ct_error *error);
void ct_yaml_free(struct ct_yaml_tree *tree);

/* The child with this key, or NULL. */
const struct ct_node *ct_node_get(const struct ct_node *mapping, const char *key);

/* Fails unless `node` has this type. A key with no value counts as an empty list or mapping. */
int ct_node_expect(const struct ct_node *node, enum ct_node_type type, struct ct_error *error);
