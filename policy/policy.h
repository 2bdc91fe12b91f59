/* SPDX-License-Identifier: Apache-2.0 */
/* A policy in memory. docs/copytune-policy.5 describes its file. */
#pragma once

#include "base/field.h"
#include "base/yaml_tree.h"
#include "policy/ranges.h"
#include "policy/staging.h"
#include "policy/times.h"
#include "policy/vocabulary.h"

#define CT_POLICY_FORMAT 1
#define CT_POLICY_MAX_BYTES (16 * CT_MIB)
#define CT_POLICY_MAX_ENTRIES CT_YAML_MAX_CHILDREN
#define CT_UUID_BYTES 64
#define CT_PCI_BYTES 20
#define CT_RATES_TEXT_BYTES 192

/* The first CUDA version with the batch call. No earlier version can be probed. */
#define CT_CUDA_WITH_BATCH 12080

/* A GPU under one CUDA version, and its host. An unknown value is "" or 0. */
struct ct_gpu {
	char uuid[CT_UUID_BYTES]; /* "GPU-" and the usual five groups */
	char name[256];
	int cuda;        /* the driver API version: 13020 */
	char driver[32]; /* the kernel driver: "580.178.04" */
	char cpu[128];
	char pci[CT_PCI_BYTES]; /* the address, as sysfs spells it: "0000:4b:00.0" */

	/* Of a GPU that is present. These are not stored. */
	unsigned lanes_now;
	bool is_awake; /* if not, the link may have dropped lanes to save power */
};

/* Which GPU was measured, and when and how. */
struct ct_origin {
	struct ct_gpu gpu;
	char host[256];
	double memory_ceiling_gb_s, link_ceiling_gb_s; /* hardware limits, or 0 */
	size_t link_generation, link_width;            /* of PCIe during the probe, or 0 */
	int64_t time_s;
	char method[96];
	char settings[192]; /* see ct_config_describe_probe() */
};

/*
 * The fields of `origin`, for the field table of the struct `owner`. Policies and samples use
 * different keys for the GPU's name.
 */
#define CT_ORIGIN_FIELDS(owner, name_key)                                                          \
	CT_FIELD("uuid", TEXT, owner, origin.gpu.uuid),                                            \
		CT_FIELD(name_key, TEXT, owner, origin.gpu.name),                                  \
		CT_FIELD("cuda", CUDA, owner, origin.gpu.cuda),                                    \
		CT_FIELD("driver", TEXT, owner, origin.gpu.driver),                                \
		CT_FIELD("cpu", TEXT, owner, origin.gpu.cpu),                                      \
		CT_FIELD("pci", TEXT, owner, origin.gpu.pci),                                      \
		CT_FIELD("time", TIME, owner, origin.time_s),                                      \
		CT_FIELD("method", TEXT, owner, origin.method),                                    \
		CT_FIELD("settings", TEXT, owner, origin.settings),                                \
		CT_FIELD("host", TEXT, owner, origin.host),                                        \
		CT_FIELD("memory_ceiling_gb_s", FIGURE, owner, origin.memory_ceiling_gb_s),        \
		CT_FIELD("link_ceiling_gb_s", FIGURE, owner, origin.link_ceiling_gb_s),            \
		CT_FIELD("link_generation", COUNT, owner, origin.link_generation),                 \
		CT_FIELD("link_width", COUNT, owner, origin.link_width)

static inline double ct_ceiling_gb_s(const struct ct_origin *origin, int route)
{
	return route == COPYTUNE_ROUTE_D2D ? origin->memory_ceiling_gb_s
					   : origin->link_ceiling_gb_s;
}

struct ct_engine_figures {
	double latency_us; /* of the smallest single device-to-device copy */
	double gb_s;
};

/* All that was measured on one GPU under one CUDA version. */
struct ct_entry {
	struct ct_origin origin;
	bool flag_works;
	size_t threshold;
	unsigned dropped; /* the strategies that copied wrongly, as bits */
	struct ct_engine_figures engines[CT_ENGINE_END];
	double peak_gb_s[CT_ROUTE_END];
	double best_gb_s[CT_ROUTE_END];       /* the highest peaks that this GPU has had, or 0 */
	double accepted_gb_s[CT_ROUTE_END];   /* low peaks from `copytune accept`, or 0 */
	double previous_gb_s[CT_ROUTE_END];   /* a low pageable peak of the probe before, or 0 */
	size_t expected_link_width;           /* see ct_expected_lanes(); or 0 */
	int64_t missing_s;                    /* when its GPU was found to have vanished, or 0 */
	int64_t retired_s;                    /* when its GPU or driver went away, or 0 */
	double kernel_load_us;                /* or 0 */
	size_t link_blocks;                   /* kernel blocks that fill the link, or 0 */
	size_t unaligned_from_bytes;          /* see ct_unaligned_decides(); or 0 */
	char plain_gb_s[CT_RATES_TEXT_BYTES]; /* see policy/store/rates.h; or "" */
	unsigned timed; /* the strategies that have times on any route, as bits */
	/*
	 * A layer with no row for a batch defers to the layer below, and the lowest to the fixed
	 * rule.
	 */
	struct ct_ranges ranges[CT_LAYER_END][CT_ROUTE_END][CT_GOAL_END];
	struct ct_steps staging[CT_ROUTE_END];
	struct ct_steps host_threads[CT_HOST_TASK_END];
	struct ct_times times[CT_TIMED_FORM_END][CT_ROUTE_END][CT_STRATEGY_END];
};

/* Indices into ct_entry_fields for the keys that hold a list or mapping. Scalars follow them. */
enum ct_entry_key {
	CT_ENTRY_DROPPED = CT_LAYER_END, /* after one for each layer */
	CT_ENTRY_ENGINES,
	CT_ENTRY_PEAKS,
	CT_ENTRY_BEST_PEAKS,
	CT_ENTRY_ACCEPTED_PEAKS,
	CT_ENTRY_PREVIOUS_PEAKS,
	CT_ENTRY_TIMES, /* and one for each further timed form */
	CT_ENTRY_STRIDED,
	CT_ENTRY_HOST_STRIDED,
	CT_ENTRY_STAGING,
	CT_ENTRY_HOST_THREADS,
};

extern const struct ct_field ct_entry_fields[], ct_engine_fields[];
extern const struct ct_words ct_entry_keys, ct_engine_keys;

#define ct_layer_name(layer) (ct_entry_fields[layer].name)
#define ct_times_key(form) (ct_entry_fields[CT_ENTRY_TIMES + (form)].name)

/* A threshold that a person chose. */
struct ct_override {
	bool is_set;
	size_t bytes;
};

struct ct_gpu_override {
	char uuid[CT_UUID_BYTES];
	size_t bytes;
};

/* The settings that lookups need. The policy carries a copy, so that clients read one file. */
struct ct_configured {
	struct ct_override threshold;
	struct ct_gpu_override *gpus; /* in the order of ct_uuid_compare() */
	size_t gpu_count;
	int goal;         /* or COPYTUNE_GOAL_DEFAULT */
	bool is_disabled; /* `enabled: false` */
	unsigned barred;  /* the strategies that `strategies:` leaves out, as bits */
};

struct ct_policy {
	size_t format; /* as the file stated it, even when it could not be read; else 0 */
	struct ct_override typed; /* `threshold:` at the top of the file */
	struct ct_configured configured;
	struct ct_entry *entries;
	size_t entry_count;

	struct ct_error ignored; /* the first unknown word in a generated policy, or "" */
	bool is_from_later_release;
};

/* On failure the policy is empty but for its `format`. A zeroed policy is a valid, empty one. */
int ct_policy_parse(const struct ct_input *input, struct ct_policy *policy, struct ct_error *error);
int ct_policy_read(const char *path, struct ct_policy *policy, struct ct_error *error);

/* Reads the mapping of UUIDs to thresholds that policies and configurations share. */
int ct_gpu_overrides_parse(const struct ct_input *input, const struct ct_node *mapping,
			   struct ct_configured *configured, struct ct_error *error);

void ct_policy_free(struct ct_policy *policy);
void ct_entry_free(struct ct_entry *entry);

static inline bool ct_entry_has_host_threads(const struct ct_entry *entry)
{
	for (int task = 1; task < CT_HOST_TASK_END; task++)
		if (entry->host_threads[task].step_count)
			return true;
	return false;
}

/* The entry with this GPU's UUID and CUDA version, or NULL. */
struct ct_entry *ct_policy_find(const struct ct_policy *policy, const struct ct_gpu *gpu);

/* Orders GPUs by CUDA version and UUID, which together identify an entry. */
int ct_gpu_compare(const struct ct_gpu *a, const struct ct_gpu *b);

/* Orders UUIDs without regard to letter case or to a "GPU-" or "MIG-" before them. */
int ct_uuid_compare(const char *a, const char *b);

/* Fails unless `text` is a whole UUID, as `nvidia-smi -L` prints them. */
int ct_uuid_check(const char *text, struct ct_error *error);

void ct_uuid_from_bytes(char uuid[CT_UUID_BYTES], const unsigned char bytes[16]);
