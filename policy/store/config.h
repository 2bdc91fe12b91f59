/* SPDX-License-Identifier: Apache-2.0 */
/* The configuration; see copytune.yaml(5). Not part of libcopytune. */
#pragma once

#include "policy/locate.h"
#include "policy/policy.h"

#define CT_CONFIG_PATH CT_SYSCONFDIR "/copytune/copytune.yaml"
#define CT_CONFIG_MAX_BYTES CT_MIB
#define CT_MAX_GPUS 64

/* GPUs by ordinal or UUID. None listed means all. */
struct ct_selection {
	char names[CT_MAX_GPUS][CT_UUID_BYTES];
	size_t count;
};

struct ct_config {
	/* What the probe measures. */
	struct ct_selection gpus;
	unsigned routes;         /* a bit for each enum copytune_route */
	uint64_t time_budget_us; /* for one GPU */
	size_t device_memory_bytes, pinned_memory_bytes;
	uint64_t busy_kernel_us, busy_block_us;
	bool probe_exclusive;
	uint64_t gpu_time_limit_us; /* beyond the budget, after which a GPU counts as hung */
	uint64_t max_age_us;        /* 0: never too old */

	/* The settings that the policy carries to clients. */
	struct ct_configured configured;

	/* The daemon. */
	uint64_t probe_time_limit_us, ready_limit_us, check_interval_us;
	uint64_t first_retry_us, longest_retry_us;
	struct ct_path metrics_file; /* or "" */
};

void ct_config_init(struct ct_config *config);
void ct_config_free(struct ct_config *config);

/* This and ct_config_read() start from the defaults, and leave the defaults on failure. */
int ct_config_parse(const struct ct_input *input, struct ct_config *config, struct ct_error *error);
/* `path` NULL reads CT_CONFIG_PATH, which need not exist. */
int ct_config_read(const char *path, struct ct_config *config, struct ct_error *error);

/* The text that ct_config_read() would parse; empty where that would give the defaults. */
int ct_config_read_text(const char *path, struct ct_input *input, struct ct_error *error);

/* Sets one value as the file would, for a command-line option. A list gains the item. */
int ct_config_set(struct ct_config *config, const char *key, const char *text,
		  struct ct_error *error);

/* Fills in `origin->settings`: the settings on which a measurement depends. */
void ct_config_describe_probe(const struct ct_config *config, struct ct_origin *origin);

/* Whether one name in a selection means this GPU. */
bool ct_selection_name_matches(const char *name, int ordinal, const char *uuid);
bool ct_selection_has(const struct ct_selection *selection, int ordinal, const char *uuid);
