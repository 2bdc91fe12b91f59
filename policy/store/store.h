/* Changing a stored policy: lock, read, merge, write. Not part of the shared library. */
#pragma once

#include "policy/locate.h"
#include "policy/policy.h"

struct ct_store {
	const char *path;
	int lock_fd;
	struct ct_policy policy;
	bool unreadable; /* there is a file, and `problem` says why it could not be read */
	struct ct_error problem;
};

/* The file that a probe writes: $COPYTUNE_POLICY, else the system's if it may, else the user's. */
void ct_store_default_path(struct ct_path *path);

/*
 * Waits up to `wait_us` for other writers in the folder (then EX_TEMPFAIL), and reads what is
 * stored. Fails at once if the file cannot be written, or is in a newer format.
 */
int ct_store_open(struct ct_store *store, const char *path, uint64_t wait_us,
		  struct ct_error *error);

/* Writes the policy. One that could not be read is kept aside, with a warning. */
int ct_store_commit(struct ct_store *store, struct ct_error *error);
void ct_store_close(struct ct_store *store);

/* Moves `entry` into the policy, in place of any for the same GPU and CUDA version. */
int ct_policy_merge(struct ct_policy *policy, struct ct_entry *entry, struct ct_error *error);

bool ct_configured_equal(const struct ct_configured *a, const struct ct_configured *b);

/* Makes the policy carry `configured`, and sets `*changed` if it did not already. */
int ct_policy_configure(struct ct_policy *policy, const struct ct_configured *configured,
			bool *changed, struct ct_error *error);
