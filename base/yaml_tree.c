/* SPDX-License-Identifier: Apache-2.0 */
#include "base/yaml_tree.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#define BLOCK_BYTES (32 * CT_KIB)
#define MAX_TAGS 16

/* Nodes and their text are carved from blocks, and freed together. */
struct ct_block {
	struct ct_block *next;
	size_t used, capacity;
	alignas(struct ct_node) char bytes[];
};

struct builder {
	struct ct_yaml_tree *tree;
	struct ct_error *error;
	yaml_parser_t parser;
	yaml_event_t event;
	size_t supplied_bytes, nodes;
};

static void *allocate(struct ct_yaml_tree *tree, size_t bytes)
{
	struct ct_block *block = tree->blocks;

	bytes = (bytes + alignof(struct ct_node) - 1) & ~(alignof(struct ct_node) - 1);
	if (!block || block->capacity - block->used < bytes) {
		size_t capacity = CT_MAX(bytes, BLOCK_BYTES);

		block = malloc(sizeof(*block) + capacity);
		if (!block)
			return NULL;
		*block = (struct ct_block){ .next = tree->blocks, .capacity = capacity };
		tree->blocks = block;
	}
	block->used += bytes;
	return block->bytes + block->used - bytes;
}

#define refuse(builder, line, ...)                                                                 \
	ct_input_refuse((builder)->tree->input, line, (builder)->error, __VA_ARGS__)

static unsigned event_line(const struct builder *builder)
{
	return (unsigned)builder->event.start_mark.line + 1;
}

static bool has_too_many_tags(const yaml_parser_t *parser)
{
	return parser->tag_directives.top - parser->tag_directives.start > MAX_TAGS;
}

/*
 * Gives libyaml the text in pieces. Its time grows with the square of the %TAG lines, and it reads
 * them all for one event, so only here can too many of them be stopped.
 */
static int supply(void *context, unsigned char *piece, size_t capacity, size_t *length)
{
	struct builder *builder = context;
	const struct ct_input *input = builder->tree->input;

	*length = CT_MIN(capacity, input->length - builder->supplied_bytes);
	memcpy(piece, input->text + builder->supplied_bytes, *length);
	builder->supplied_bytes += *length;
	return !has_too_many_tags(&builder->parser);
}

static int refuse_syntax(const struct builder *builder)
{
	const yaml_parser_t *parser = &builder->parser;
	size_t line = parser->problem_mark.line + 1;
	const char *remedy = "write each setting as 'key: value', indented with spaces";

	if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
		return ct_fail_memory(builder->error);
	if (has_too_many_tags(parser))
		return refuse(builder, parser->mark.line + 1, "too many %%TAG lines; remove them");
	if (parser->error == YAML_READER_ERROR) {
		line = ct_input_line(builder->tree->input, parser->problem_offset);
		remedy = "save the file as UTF-8";
	} else if (parser->error == YAML_SCANNER_ERROR && parser->context) {
		line = parser->context_mark.line + 1;
	}
	return refuse(builder, line, "not valid YAML: %s; %s", parser->problem, remedy);
}

static int advance(struct builder *builder)
{
	const yaml_event_t *event = &builder->event;

	yaml_event_delete(&builder->event);
	if (!yaml_parser_parse(&builder->parser, &builder->event))
		return refuse_syntax(builder);
	if (event->type == YAML_ALIAS_EVENT ||
	    (event->type == YAML_SCALAR_EVENT && event->data.scalar.anchor) ||
	    (event->type == YAML_SEQUENCE_START_EVENT && event->data.sequence_start.anchor) ||
	    (event->type == YAML_MAPPING_START_EVENT && event->data.mapping_start.anchor))
		return refuse(builder, event_line(builder),
			      "anchors and aliases are not supported; write the value out");
	return 0;
}

static int take_scalar(struct builder *builder, const char **text)
{
	const char *value = (const char *)builder->event.data.scalar.value;
	size_t length = builder->event.data.scalar.length;
	char *copy;

	if (strlen(value) != length)
		return refuse(builder, event_line(builder), "an escaped NUL character; remove it");
	copy = allocate(builder->tree, length + 1);
	if (!copy)
		return ct_fail_memory(builder->error);
	*text = memcpy(copy, value, length + 1);
	return 0;
}

static int compare_keys(const void *left, const void *right)
{
	const struct ct_node *a = left, *b = right;
	int order = ct_name_compare(a->key, b->key);

	return order ? order : CT_COMPARE(a->line, b->line);
}

static int check_keys(struct builder *builder, const struct ct_node *mapping, size_t count)
{
	struct ct_node *sorted = calloc(count, sizeof(*sorted));
	size_t filled = 0;
	int status = 0;

	if (!sorted)
		return ct_fail_memory(builder->error);
	ct_for_each_child(child, mapping)
		sorted[filled++] = *child;
	qsort(sorted, count, sizeof(*sorted), compare_keys);
	for (size_t i = 1; i < filled && !status; i++)
		if (ct_name_is(sorted[i - 1].key, sorted[i].key))
			status = refuse(
				builder, sorted[i].line,
				"the key '%.60s' is set twice (first on line %u); remove one",
				sorted[i].key, sorted[i - 1].line);
	free(sorted);
	return status;
}

static int build_node(struct builder *builder, struct ct_node **node, bool has_key, int depth);

static int build_children(struct builder *builder, struct ct_node *parent, int depth)
{
	bool is_mapping = parent->type == CT_NODE_MAPPING;
	struct ct_node **tail = &parent->children;
	size_t count = 0;
	int status;

	if (depth > CT_YAML_MAX_DEPTH)
		return refuse(builder, event_line(builder),
			      "nested too deeply; check that it is the right file");
	while ((status = advance(builder)) == 0) {
		if (builder->event.type ==
		    (is_mapping ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT))
			return is_mapping && count > 1 ? check_keys(builder, parent, count) : 0;
		if (++count > CT_YAML_MAX_CHILDREN)
			return refuse(builder, event_line(builder),
				      "too many items in '%.60s', the limit is %d; split the file",
				      parent->key ? parent->key : "one list", CT_YAML_MAX_CHILDREN);
		status = build_node(builder, tail, is_mapping, depth);
		if (status)
			break;
		tail = &(*tail)->next;
	}
	return status;
}

/* Builds the node that starts at the current event, with its key if it has one. */
static int build_node(struct builder *builder, struct ct_node **node, bool has_key, int depth)
{
	if (builder->nodes++ > CT_YAML_MAX_VALUES)
		return refuse(builder, event_line(builder),
			      "too many values, the limit is %d; check that it is the right file",
			      CT_YAML_MAX_VALUES);
	*node = allocate(builder->tree, sizeof(**node));
	if (!*node)
		return ct_fail_memory(builder->error);
	**node = (struct ct_node){ .line = event_line(builder), .text = "" };
	builder->tree->last_line = event_line(builder);
	if (has_key) {
		int status;

		if (builder->event.type != YAML_SCALAR_EVENT)
			return refuse(builder, event_line(builder),
				      "a key must be a word; write 'key: value'");
		status = take_scalar(builder, &(*node)->key);
		if (status || (status = advance(builder)))
			return status;
	}
	if (builder->event.type == YAML_SCALAR_EVENT)
		return take_scalar(builder, &(*node)->text);
	(*node)->type =
		builder->event.type == YAML_MAPPING_START_EVENT ? CT_NODE_MAPPING : CT_NODE_LIST;
	return build_children(builder, *node, depth + 1);
}

static int refuse_root(const struct builder *builder, const struct ct_node *root)
{
	if (strstr(root->text, ":\xc2\xa0"))
		return refuse(builder, root->line,
			      "a no-break space follows the colon; type a plain space");
	return refuse(builder, root->line,
		      "not a setting; write a colon and a space after the key, as in 'threshold: "
		      "256KiB'");
}

static int build_stream(struct builder *builder)
{
	bool found = false;
	int status;

	while ((status = advance(builder)) == 0 && builder->event.type != YAML_STREAM_END_EVENT) {
		struct ct_node *root = NULL;
		unsigned line = event_line(builder);

		if (builder->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (found)
			return refuse(builder, line,
				      "a second document starts here; remove the '---' and merge "
				      "the two");
		found = true;
		if ((status = advance(builder)) == 0)
			status = build_node(builder, &root, false, 0);
		if (root && root->type == CT_NODE_MAPPING)
			builder->tree->root = root;
		else if (root && !status && ct_node_expect(root, CT_NODE_MAPPING, builder->error))
			return refuse_root(builder, root);
		if (status)
			break;
	}
	return status;
}

int ct_yaml_parse(const struct ct_input *input, struct ct_yaml_tree *tree, struct ct_error *error)
{
	static const struct ct_node empty = { .type = CT_NODE_MAPPING, .line = 1, .text = "" };
	struct builder builder = { .tree = tree, .error = error };
	int status;

	*tree = (struct ct_yaml_tree){ .input = input, .root = &empty, .last_line = 1 };
	if (!yaml_parser_initialize(&builder.parser))
		return ct_fail_memory(error);
	yaml_parser_set_input(&builder.parser, supply, &builder);
	status = build_stream(&builder);
	yaml_event_delete(&builder.event);
	yaml_parser_delete(&builder.parser);
	return status;
}

void ct_yaml_free(struct ct_yaml_tree *tree)
{
	while (tree->blocks) {
		struct ct_block *block = tree->blocks;

		tree->blocks = block->next;
		free(block);
	}
}

const struct ct_node *ct_node_get(const struct ct_node *mapping, const char *key)
{
	ct_for_each_child(child, mapping)
		if (child->key && ct_name_is(child->key, key))
			return child;
	return NULL;
}

int ct_node_expect(const struct ct_node *node, enum ct_node_type type, struct ct_error *error)
{
	static const char *const wanted[] = {
		[CT_NODE_SCALAR] = "a single value, written after the colon",
		[CT_NODE_LIST] = "a list, with '- ' before each item",
		[CT_NODE_MAPPING] = "indented 'key: value' lines",
	};
	/* Other tools write a missing value as null or ~. */
	bool is_empty =
		!*node->text || ct_name_is(node->text, "null") || ct_name_is(node->text, "~");

	if (node->type == type || (node->type == CT_NODE_SCALAR && is_empty))
		return 0;
	return ct_fail(error, EX_DATAERR, "'%.60s' takes %s", node->key ? node->key : "this item",
		       wanted[type]);
}
