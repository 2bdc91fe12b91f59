/* SPDX-License-Identifier: Apache-2.0 */
/* Changing a stored policy: lock, read, merge, write. Not part of the shared library. */
#pragma once

#include "base/quantity.h"
#include "policy/locate.h"
#include "policy/policy.h"

/* Long enough for a probe of eight GPUs to finish. */
#define CT_LOCK_WAIT_US (2 * CT_MINUTE)

/* The suffixes of the files that are kept beside a policy. */
#define CT_PREVIOUS ".previous"
#define CT_REJECTED ".rejected"
#define CT_UNREADABLE ".unreadable"

struct ct_store {
	const char *path;
	int lock_fd;
	struct ct_input stored; /* the file's bytes; `text` is NULL if there are none */
	struct ct_policy policy;
	bool unreadable; /* there is a file, and `problem` says why it could not be read */
	struct ct_error problem;
	bool is_measured, is_changed; /* it has new entries; they differ from the old */
};

struct ct_path ct_path_beside(const char *policy_path, const char *ending);

/* Fails if writing the policy, or a file beside it, would overwrite the file `spared`. */
int ct_store_spare(const char *policy_path, const char *spared, struct ct_error *error);

/* The file that a probe writes: $COPYTUNE_POLICY, else the system's if it may, else the user's. */
void ct_store_default_path(struct ct_path *path);

/*
 * Waits up to `wait_us` for other writers in the folder (then EX_TEMPFAIL), and reads what is
 * stored. Fails at once if the file cannot be written, or is in a newer format.
 */
int ct_store_open(struct ct_store *store, const char *path, uint64_t wait_us,
		  struct ct_error *error);

/*
 * Writes the policy. An old file that could not be read is kept as CT_UNREADABLE, with a warning.
 * After a measurement the old file is kept as CT_PREVIOUS, but replaces an earlier CT_PREVIOUS only
 * if the entries have changed.
 */
int ct_store_commit(struct ct_store *store, struct ct_error *error);

/* The text of a policy, which clients would accept. Free `input` either way. */
int ct_store_text(const struct ct_store *store, const struct ct_policy *policy,
		  struct ct_input *input, struct ct_error *error);

/*
 * Replaces the policy's file with `input`. Unless `ending` is NULL, the old contents are first
 * saved under that suffix.
 */
int ct_store_replace(const struct ct_store *store, const struct ct_input *input, const char *ending,
		     struct ct_error *error);

void ct_store_close(struct ct_store *store);

bool ct_configured_equal(const struct ct_configured *a, const struct ct_configured *b);

/* Makes the policy carry `configured`, and sets `*changed` if it did not already. */
int ct_policy_configure(struct ct_policy *policy, const struct ct_configured *configured,
			bool *changed, struct ct_error *error);

/* Moves `entry` into the policy, in place of any for the same GPU and CUDA version. */
int ct_policy_merge(struct ct_policy *policy, struct ct_entry *entry, struct ct_error *error);
