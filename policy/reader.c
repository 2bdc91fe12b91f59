/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/reader.h"

int ct_reader_expect(const struct ct_reader *reader, const struct ct_node *node,
		     enum ct_node_type type)
{
	return ct_reader_blame(reader, node, ct_node_expect(node, type, reader->error));
}

int ct_read_word(const struct ct_reader *reader, const struct ct_node *node,
		 const struct ct_words *words, const char *text, int *value)
{
	struct ct_error *ignored = reader->ignored;

	if (!ignored)
		return ct_reader_blame(reader, node,
				       ct_word_parse(words, text, value, reader->error));
	if (*ignored->message)
		*value = ct_word_find(words, text);
	else if (ct_word_parse(words, text, value, ignored))
		ct_error_prefix(ignored,
				"%s: line %u: clients ignore '%.60s: %.60s': ", reader->input->name,
				node->line, node->key ? node->key : "", node->text);
	return 0;
}

int ct_read_mapping(const struct ct_reader *reader, const struct ct_node *mapping,
		    const struct ct_words *keys, ct_member_reader *read, void *target)
{
	int status = ct_reader_expect(reader, mapping, CT_NODE_MAPPING), key;

	for (const struct ct_node *node = mapping->children; node && !status; node = node->next) {
		status = ct_read_word(reader, node, keys, node->key, &key);
		if (status == 0 && key)
			status = read(reader, node, key, target);
	}
	return status;
}

int ct_read_field(const struct ct_reader *reader, const struct ct_node *node,
		  const struct ct_field *field, void *owner)
{
	int status = ct_node_expect(node, CT_NODE_SCALAR, reader->error);

	if (status == 0)
		status = ct_field_parse(field, owner, node->text, reader->error);
	return ct_reader_blame(reader, node, status);
}

int ct_read_strategies(const struct ct_reader *reader, const struct ct_node *list, unsigned *set)
{
	int status = ct_reader_expect(reader, list, CT_NODE_LIST), strategy;

	for (const struct ct_node *node = list->children; node && !status; node = node->next) {
		status = ct_read_word(reader, node, &ct_strategies, node->text, &strategy);
		*set |= 1U << strategy;
	}
	return status;
}
