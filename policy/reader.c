#include "policy/reader.h"

#include "base/quantity.h"

int ct_reader_expect(const struct ct_reader *reader, const struct ct_node *node,
		     enum ct_node_type type)
{
	return ct_reader_blame(reader, node, ct_node_expect(node, type, reader->error));
}

int ct_read_mapping(const struct ct_reader *reader, const struct ct_node *mapping,
		    const struct ct_words *keys, ct_member_reader *read, void *target)
{
	int status = ct_reader_expect(reader, mapping, CT_NODE_MAPPING);

	for (const struct ct_node *node = mapping->children; node && !status; node = node->next) {
		int key = ct_word_find(keys, node->key);

		if (key)
			status = read(reader, node, key, target);
		else if (!reader->lenient)
			status = ct_reader_blame(
				reader, node, ct_word_parse(keys, node->key, &key, reader->error));
	}
	return status;
}

int ct_read_threshold(const struct ct_reader *reader, const struct ct_node *node, size_t *bytes)
{
	int status = ct_reader_expect(reader, node, CT_NODE_SCALAR);

	return status ? status
		      : ct_reader_blame(reader, node,
					ct_parse_threshold(node->text, bytes, reader->error));
}
