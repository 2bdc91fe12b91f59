/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/store/store.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/output.h"
#include "base/quantity.h"
#include "base/warning.h"
#include "policy/store/write.h"

#define LOCK_PAUSE_US (10 * CT_MS)

void ct_store_default_path(struct ct_path *path)
{
	const char *named = ct_environment_policy();
	const char *system_folder =
		access(CT_SYSTEM_FOLDER, F_OK) == 0 ? CT_SYSTEM_FOLDER : "/var/lib";

	if (named || eaccess(system_folder, W_OK) == 0 || !ct_user_policy(path))
		snprintf(path->text, sizeof(path->text), "%s", named ? named : CT_SYSTEM_POLICY);
}

struct ct_path ct_path_beside(const char *policy_path, const char *ending)
{
	struct ct_path path;

	snprintf(path.text, sizeof(path.text), "%s%s", policy_path, ending);
	return path;
}

int ct_store_spare(const char *policy_path, const char *spared, struct ct_error *error)
{
	static const char *const endings[] = { "", CT_PREVIOUS, CT_REJECTED, CT_UNREADABLE };
	int status = 0;

	for (size_t i = 0; policy_path && i < CT_LENGTH(endings) && !status; i++)
		status = ct_output_spare(ct_path_beside(policy_path, endings[i]).text, spared,
					 error);
	return status;
}

/* Locks the folder, because a lock file made by root could lock out the service's user. */
static int lock(struct ct_store *store, uint64_t wait_us, struct ct_error *error)
{
	store->lock_fd = ct_output_open_folder(store->path);
	if (store->lock_fd < 0)
		return ct_fail(error, EX_CANTCREAT, "%s: cannot open its folder: %m", store->path);
	for (uint64_t waited_us = 0;
	     flock(store->lock_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
	     waited_us += LOCK_PAUSE_US) {
		if (waited_us >= wait_us)
			return ct_fail(error, EX_TEMPFAIL,
				       "%s: another copytune is at work in this folder; try again "
				       "when it has finished",
				       store->path);
		usleep(LOCK_PAUSE_US);
	}
	return 0;
}

static int read_stored(struct ct_store *store, struct ct_error *error)
{
	int status;

	if (access(store->path, F_OK) != 0)
		return 0;
	status = ct_input_read(store->path, CT_POLICY_MAX_BYTES, &store->stored, &store->problem);
	if (status == 0)
		status = ct_policy_parse(&store->stored, &store->policy, &store->problem);
	if (status == EX_OSERR || store->policy.format > CT_POLICY_FORMAT) {
		*error = store->problem;
		return status;
	}
	store->unreadable = status != 0;
	return 0;
}

int ct_store_open(struct ct_store *store, const char *path, uint64_t wait_us,
		  struct ct_error *error)
{
	int status;

	*store = (struct ct_store){ .path = path, .lock_fd = -1 };
	status = ct_output_check(path, error);
	if (status == 0)
		status = lock(store, wait_us, error);
	if (status == 0)
		status = read_stored(store, error);
	if (status)
		ct_store_close(store);
	return status;
}

/* Saves an unreadable policy. The name is always the same, so that such files do not pile up. */
static int keep_aside(struct ct_store *store, struct ct_error *error)
{
	struct ct_path aside = ct_path_beside(store->path, CT_UNREADABLE);

	unlink(aside.text);
	/*
	 * With link() the policy is never missing, but Linux refuses to link another user's file.
	 */
	if (link(store->path, aside.text) != 0 && rename(store->path, aside.text) != 0)
		return ct_fail(error, EX_CANTCREAT,
			       "%s: cannot keep the unreadable policy aside: %m; move it away",
			       store->path);
	ct_warn("%s", store->problem.message);
	ct_warn("that file is kept aside as %s", aside.text);
	store->unreadable = false;
	ct_input_free(&store->stored);
	return 0;
}

/* What clients would refuse, such as a policy beyond the limits, is never written. */
static int check_readable(const struct ct_input *input, struct ct_error *error)
{
	struct ct_policy policy = { 0 };
	int status = input->length > CT_POLICY_MAX_BYTES
			     ? ct_fail(error, EX_DATAERR,
				       "%s: too large; keep fewer GPUs in one file", input->name)
			     : ct_policy_parse(input, &policy, error);

	if (status)
		ct_error_prefix(error,
				"the new policy is not written, as clients would refuse it: ");
	ct_policy_free(&policy);
	return status;
}

int ct_store_text(const struct ct_store *store, const struct ct_policy *policy,
		  struct ct_input *input, struct ct_error *error)
{
	*input = (struct ct_input){ .name = store->path, .text = ct_policy_text(policy) };
	if (!input->text)
		return ct_fail_memory(error);
	input->length = strlen(input->text);
	return check_readable(input, error);
}

static int begin_with(struct ct_draft *draft, const char *path, const struct ct_input *input,
		      struct ct_error *error)
{
	int status = ct_draft_begin(draft, path, true, error);

	if (status == 0 && input->length)
		fwrite(input->text, 1, input->length, draft->stream);
	return status;
}

static int keep_stored(const struct ct_store *store, const char *ending, struct ct_error *error)
{
	struct ct_path path = ct_path_beside(store->path, ending);
	struct ct_draft draft;
	int status = begin_with(&draft, path.text, &store->stored, error);

	return status ? status : ct_draft_commit(&draft, error);
}

int ct_store_replace(const struct ct_store *store, const struct ct_input *input, const char *ending,
		     struct ct_error *error)
{
	struct ct_draft draft;
	int status = begin_with(&draft, store->path, input, error);

	if (status)
		return status;
	/*
	 * If the draft could not be written, its commit will fail. Leave the saved file alone then.
	 */
	if (ending && fflush(draft.stream) == 0 && !ferror(draft.stream))
		status = keep_stored(store, ending, error);
	if (status == 0)
		return ct_draft_commit(&draft, error);
	ct_draft_abandon(&draft);
	return status;
}

static bool keeps_previous(const struct ct_store *store)
{
	return store->stored.text && store->is_measured &&
	       (store->is_changed ||
		access(ct_path_beside(store->path, CT_PREVIOUS).text, F_OK) != 0);
}

int ct_store_commit(struct ct_store *store, struct ct_error *error)
{
	struct ct_input fresh;
	int status = ct_store_text(store, &store->policy, &fresh, error);

	if (status == 0 && store->unreadable)
		status = keep_aside(store, error);
	if (status == 0)
		status = ct_store_replace(store, &fresh, keeps_previous(store) ? CT_PREVIOUS : NULL,
					  error);
	ct_input_free(&fresh);
	return status;
}

void ct_store_close(struct ct_store *store)
{
	ct_policy_free(&store->policy);
	ct_input_free(&store->stored);
	if (store->lock_fd >= 0)
		close(store->lock_fd);
	store->lock_fd = -1;
}

bool ct_configured_equal(const struct ct_configured *a, const struct ct_configured *b)
{
	if (a->goal != b->goal || a->gpu_count != b->gpu_count ||
	    a->is_disabled != b->is_disabled || a->barred != b->barred ||
	    a->threshold.is_set != b->threshold.is_set || a->threshold.bytes != b->threshold.bytes)
		return false;
	for (size_t i = 0; i < a->gpu_count; i++)
		if (strcmp(a->gpus[i].uuid, b->gpus[i].uuid) != 0 ||
		    a->gpus[i].bytes != b->gpus[i].bytes)
			return false;
	return true;
}

int ct_policy_configure(struct ct_policy *policy, const struct ct_configured *configured,
			bool *changed, struct ct_error *error)
{
	struct ct_gpu_override *gpus;

	if (ct_configured_equal(&policy->configured, configured))
		return 0;
	gpus = calloc(configured->gpu_count + 1, sizeof(*gpus));
	if (!gpus)
		return ct_fail_memory(error);
	for (size_t i = 0; i < configured->gpu_count; i++)
		gpus[i] = configured->gpus[i];
	free(policy->configured.gpus);
	policy->configured = *configured;
	policy->configured.gpus = gpus;
	*changed = true;
	return 0;
}

int ct_policy_merge(struct ct_policy *policy, struct ct_entry *entry, struct ct_error *error)
{
	struct ct_entry *place = ct_policy_find(policy, &entry->origin.gpu);

	if (place) {
		ct_entry_free(place);
	} else {
		place = ct_array_grow(policy->entries, policy->entry_count, sizeof(*place));
		if (!place)
			return ct_fail_memory(error);
		policy->entries = place;
		place += policy->entry_count++;
	}
	*place = *entry;
	memset(entry, 0, sizeof(*entry));
	return 0;
}
