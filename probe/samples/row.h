/* The table in a samples file: its header and its rows. For samples_read.c. */
#pragma once

#include "probe/samples/csv.h"
#include "probe/samples/samples.h"

enum ct_column {
	CT_COLUMN_ROUTE,
	CT_COLUMN_COUNT,
	CT_COLUMN_BYTES,
	CT_COLUMN_STRATEGY,
	CT_COLUMN_ENGINE,
	CT_COLUMN_METRICS, /* one for each enum ct_metric */
	CT_COLUMN_END = CT_COLUMN_METRICS + CT_METRIC_END,
};

struct ct_header {
	char delimiter;
	size_t cell_count;
	size_t places[CT_COLUMN_END]; /* from 1; 0 for a column that is missing */
};

/* Whether the record names enough of the columns to be meant as the header. */
bool ct_header_recognise(const struct ct_csv_record *record);

int ct_header_parse(const struct ct_csv_record *record, char delimiter, struct ct_header *header,
		    struct ct_error *error);

/* The route that the record names, or 0. */
int ct_header_route(const struct ct_header *header, const struct ct_csv_record *record);

int ct_sample_parse(const struct ct_header *header, const struct ct_csv_record *record,
		    unsigned line, struct ct_csv_notation *notation, struct ct_sample *sample,
		    struct ct_error *error);
