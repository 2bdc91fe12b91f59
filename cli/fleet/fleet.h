/* SPDX-License-Identifier: Apache-2.0 */
/* Many hosts' GPUs side by side, for `fleet` and `report`. */
#pragma once

#include <string.h>

#include "policy/policy.h"

/* What is compared. The peaks come first, each under its route's number. */
enum ct_figure {
	CT_CE_RATE = CT_ROUTE_END,
	CT_CE_LATENCY,
	CT_SM_LATENCY,
	CT_THRESHOLD,
	CT_LINK_GENERATION,
	CT_LINK_WIDTH,
	CT_FIGURE_END,
};

/* The figures that one slow link lowers, as bits. */
#define CT_LINK_FIGURES                                                                            \
	(CT_ON_PINNED | CT_ON_PAGEABLE | 1U << CT_LINK_GENERATION | 1U << CT_LINK_WIDTH)

/* Whether one of the figures in `odd` has the same cause. */
static inline bool ct_figure_is_explained(int figure, unsigned odd)
{
	return odd & (CT_LINK_FIGURES & 1U << figure ? CT_LINK_FIGURES : 1U << figure);
}

#define ct_for_each_figure(f) for (int f = 1; f < CT_FIGURE_END; f++)

struct ct_short_text ct_figure_key(int figure);                 /* for JSON: "h2d_gb_s" */
struct ct_short_text ct_figure_name(int figure);                /* "h2d peak" */
struct ct_short_text ct_figure_value(int figure, double value); /* "51.2 GB/s" */

/* A GPU under one CUDA version, in one file. */
struct ct_member {
	struct ct_fleet_file *file;
	struct ct_origin origin;
	double figures[CT_FIGURE_END]; /* NAN where not known */
	double best_gb_s[CT_ROUTE_END];
	unsigned accepted, odd; /* figures, as bits */
	bool flag_works, is_disabled;
	bool is_first; /* in its file */
};

struct ct_reason {
	char uuid[CT_UUID_BYTES]; /* or "" for the file as a whole */
	char pci[CT_PCI_BYTES];
	char *text;
};

/* A file. It stands out if it has a reason. */
struct ct_fleet_file {
	const char *path;
	char host[sizeof(((struct ct_origin *)0)->host)];
	int status; /* of reading it */
	bool is_policy;
	size_t gpu_count;          /* in a policy */
	int64_t oldest_s;          /* when its oldest entry in use was measured, or 0 */
	struct ct_reason *reasons; /* in the order of their UUIDs */
	size_t reason_count;
	double gravity; /* of the worst reason, from 0 to 1 */
};

static inline bool ct_reason_starts_gpu(const struct ct_fleet_file *file, size_t i)
{
	return strcmp(i ? file->reasons[i - 1].uuid : "", file->reasons[i].uuid) != 0;
}

struct ct_spread {
	size_t count; /* 0 leaves the rest NAN */
	double least, median, most;
};

/* The members of one GPU model and CUDA version. */
struct ct_group {
	struct ct_member *members;
	size_t count;
	struct ct_spread spreads[CT_FIGURE_END];
};

struct ct_fleet {
	struct ct_fleet_file *files;
	size_t file_count;
	struct ct_member *members;
	size_t member_count;

	/* From ct_fleet_judge(). */
	struct ct_group *groups;
	size_t group_count;
	struct ct_fleet_file **outliers; /* the gravest first */
	size_t outlier_count;
};

/* Reads policies and samples, up to a NULL. Only a lack of memory fails. Free it either way. */
int ct_fleet_read(char *const *paths, struct ct_fleet *fleet, struct ct_error *error);
int ct_fleet_judge(struct ct_fleet *fleet, struct ct_error *error);
void ct_fleet_free(struct ct_fleet *fleet);

/* `gpu` is NULL for the file as a whole. False when out of memory. */
CT_PRINTF(4, 5)
bool ct_fleet_file_blame(struct ct_fleet_file *file, const struct ct_gpu *gpu, double gravity,
			 const char *format, ...);
