/* One GPU's entry in a policy file. */
#include <stdlib.h>

#include "base/quantity.h"
#include "base/text.h"
#include "policy/reader.h"

static int read_text(const struct ct_reader *reader, const struct ct_node *node, char *text,
		     size_t capacity)
{
	ct_text_copy(text, capacity, node->text);
	return ct_reader_expect(reader, node, CT_NODE_SCALAR);
}

struct row {
	size_t from_count;
	const struct ct_node *node;
};

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return CT_COMPARE(a->from_count, b->from_count);
}

static int read_rows(const struct ct_reader *reader, const struct ct_node *mapping,
		     struct ct_ranges *ranges)
{
	int status = ct_reader_expect(reader, mapping, CT_NODE_MAPPING);
	struct row *rows;
	size_t count = 0;

	ct_for_each_child(node, mapping)
		count++;
	if (status || count == 0)
		return status;
	rows = calloc(count, sizeof(*rows));
	if (!rows)
		return ct_fail_memory(reader->error);

	count = 0;
	for (const struct ct_node *node = mapping->children; node && !status; node = node->next) {
		rows[count].node = node;
		status = ct_reader_blame(
			reader, node,
			ct_parse_count(node->key, &rows[count++].from_count, reader->error));
	}
	/* Another tool may have sorted the counts as text. */
	qsort(rows, count, sizeof(*rows), compare_rows);
	for (size_t i = 0; i < count && !status; i++) {
		if (rows[i].from_count == (i ? rows[i - 1].from_count : 0))
			status = ct_fail(
				reader->error, EX_DATAERR,
				"the count is 0 or set twice; give each row its own, from 1 up");
		else
			status = ct_row_parse(ranges, rows[i].from_count, rows[i].node->text,
					      reader->lenient, reader->error);
		status = ct_reader_blame(reader, rows[i].node, status);
	}
	free(rows);
	return status;
}

static int read_goal(const struct ct_reader *reader, const struct ct_node *node, int goal,
		     void *target)
{
	struct ct_ranges *by_goal = target;

	return read_rows(reader, node, &by_goal[goal]);
}

static int read_route(const struct ct_reader *reader, const struct ct_node *node, int route,
		      void *target)
{
	struct ct_ranges(*by_route)[CT_GOAL_END] = target;

	return ct_read_mapping(reader, node, &ct_goals, read_goal, by_route[route]);
}

static int read_peak(const struct ct_reader *reader, const struct ct_node *node, int route,
		     void *target)
{
	double *peak_gb_s = target;

	return ct_reader_blame(reader, node,
			       ct_parse_decimal(node->text, &peak_gb_s[route], reader->error));
}

enum {
	FIGURE_LATENCY = 1,
	FIGURE_RATE
};

static int read_figure(const struct ct_reader *reader, const struct ct_node *node, int key,
		       void *target)
{
	struct ct_engine_figures *figures = target;
	double *value = key == FIGURE_LATENCY ? &figures->latency_us : &figures->gb_s;

	return ct_reader_blame(reader, node, ct_parse_decimal(node->text, value, reader->error));
}

static int read_engine(const struct ct_reader *reader, const struct ct_node *node, int engine,
		       void *target)
{
	static const char *const names[] = {
		[FIGURE_LATENCY] = "latency_us", [FIGURE_RATE] = "gb_s"
	};
	static const struct ct_words keys = CT_WORDS("key", names);
	struct ct_engine_figures *engines = target;

	return ct_read_mapping(reader, node, &keys, read_figure, &engines[engine]);
}

enum entry_key {
	ENTRY_UUID = 1,
	ENTRY_NAME,
	ENTRY_CUDA,
	ENTRY_DRIVER,
	ENTRY_CPU,
	ENTRY_TIME,
	ENTRY_METHOD,
	ENTRY_SETTINGS,
	ENTRY_FLAG_WORKS,
	ENTRY_THRESHOLD,
	ENTRY_ENGINES,
	ENTRY_PEAKS,
	ENTRY_BEST,
	ENTRY_FLAG
};

static const char *const entry_names[] = {
	[ENTRY_UUID] = "uuid",
	[ENTRY_NAME] = "name",
	[ENTRY_CUDA] = "cuda",
	[ENTRY_DRIVER] = "driver",
	[ENTRY_CPU] = "cpu",
	[ENTRY_TIME] = "time",
	[ENTRY_METHOD] = "method",
	[ENTRY_SETTINGS] = "settings",
	[ENTRY_FLAG_WORKS] = "flag_works",
	[ENTRY_THRESHOLD] = "threshold",
	[ENTRY_ENGINES] = "engines",
	[ENTRY_PEAKS] = "peak_gb_s",
	[ENTRY_BEST] = "best",
	[ENTRY_FLAG] = "flag",
};

static int read_entry_member(const struct ct_reader *reader, const struct ct_node *node, int key,
			     void *target)
{
	struct ct_entry *entry = target;
	struct ct_origin *origin = &entry->origin;
	struct ct_gpu *gpu = &origin->gpu;

	switch ((enum entry_key)key) {
	case ENTRY_UUID:
		return read_text(reader, node, gpu->uuid, sizeof(gpu->uuid));
	case ENTRY_NAME:
		return read_text(reader, node, gpu->name, sizeof(gpu->name));
	case ENTRY_CUDA:
		return ct_reader_blame(reader, node,
				       ct_parse_cuda(node->text, &gpu->cuda, reader->error));
	case ENTRY_DRIVER:
		return read_text(reader, node, gpu->driver, sizeof(gpu->driver));
	case ENTRY_CPU:
		return read_text(reader, node, gpu->cpu, sizeof(gpu->cpu));
	case ENTRY_TIME:
		return ct_reader_blame(reader, node,
				       ct_parse_time(node->text, &origin->time_s, reader->error));
	case ENTRY_METHOD:
		return read_text(reader, node, origin->method, sizeof(origin->method));
	case ENTRY_SETTINGS:
		return read_text(reader, node, origin->settings, sizeof(origin->settings));
	case ENTRY_FLAG_WORKS:
		return ct_reader_blame(
			reader, node, ct_parse_bool(node->text, &entry->flag_works, reader->error));
	case ENTRY_THRESHOLD:
		return ct_read_threshold(reader, node, &entry->threshold);
	case ENTRY_ENGINES:
		return ct_read_mapping(reader, node, &ct_engines, read_engine, entry->engines);
	case ENTRY_PEAKS:
		return ct_read_mapping(reader, node, &ct_routes, read_peak, entry->peak_gb_s);
	case ENTRY_BEST:
		return ct_read_mapping(reader, node, &ct_routes, read_route, entry->best);
	case ENTRY_FLAG:
		return ct_read_mapping(reader, node, &ct_routes, read_route, entry->flag);
	}
	return 0;
}

int ct_read_entry(const struct ct_reader *reader, const struct ct_node *mapping,
		  struct ct_entry *entry)
{
	static const struct ct_words keys = CT_WORDS("key", entry_names);

	*entry = (struct ct_entry){ .flag_works = true, .threshold = COPYTUNE_DEFAULT_THRESHOLD };
	return ct_read_mapping(reader, mapping, &keys, read_entry_member, entry);
}
