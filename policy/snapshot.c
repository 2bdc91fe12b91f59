/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/snapshot.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "policy/locate.h"
#include "policy/ordinal.h"

_Static_assert(ATOMIC_POINTER_LOCK_FREE == 2 && ATOMIC_INT_LOCK_FREE == 2,
	       "a lookup must take no lock, not even one inside an atomic operation");

_Atomic(struct ct_snapshot *) ct_current_snapshot;

/* Serialises loads. Otherwise a slow load could publish an old file after a reload. */
static pthread_mutex_t load_lock = PTHREAD_MUTEX_INITIALIZER;

/* Every snapshot that was ever published, newest first. */
static _Atomic(struct ct_snapshot *) published;

/* The snapshot that needs no allocation. Call under load_lock. */
static struct ct_snapshot *without_memory(void)
{
	static struct ct_snapshot snapshot;

	/* Filled here, since an initialiser would put the whole struct in the library's file. */
	if (!snapshot.host.reason) {
		snapshot.host.view = ct_policy_view(&snapshot.policy, NULL, snapshot.environment);
		snapshot.host.reason = "out of memory";
	}
	return &snapshot;
}

static const char *reason_for(const struct ct_snapshot *snapshot, const struct ct_view *view,
			      const char *no_entry)
{
	if (*snapshot->problem.message)
		return snapshot->problem.message;
	if (view->source != COPYTUNE_SOURCE_DEFAULT)
		return NULL;
	return snapshot->policy.configured.is_disabled ? ct_rule_phrases[CT_RULE_DISABLED]
						       : no_entry;
}

static void fill(struct ct_snapshot *snapshot)
{
	struct ct_error error;
	struct ct_path path;
	bool exists = ct_locate_policy(&path);

	ct_environment_threshold(&snapshot->environment, &snapshot->problem);
	if (exists) {
		snapshot->has_policy =
			ct_input_read(path.text, CT_POLICY_MAX_BYTES, &snapshot->input, &error) ==
				0 &&
			ct_policy_parse(&snapshot->input, &snapshot->policy, &error) == 0;
		snapshot->input.name = NULL;
		if (!snapshot->has_policy)
			snapshot->problem = error;
	} else if (!snapshot->environment.is_set && !*snapshot->problem.message) {
		ct_error_set(&snapshot->problem, "there is no policy at %s; run 'copytune probe'",
			     path.text);
	}
	if (snapshot->has_policy)
		ct_log("read %s", path.text);
	else
		ct_input_free(&snapshot->input);
	if (*snapshot->problem.message)
		ct_log("%s", snapshot->problem.message);

	snapshot->host.view = ct_policy_view(&snapshot->policy, NULL, snapshot->environment);
	snapshot->host.reason = reason_for(snapshot, &snapshot->host.view,
					   "the policy has no entries; run 'copytune probe'");
}

/* Lookups take no lock, so a cached view may point only into its own snapshot. */
static inline bool can_be_cached(const struct ct_snapshot *snapshot, const struct ct_view *view)
{
	const struct ct_policy *policy = &snapshot->policy;

	return !view->entry || (size_t)(view->entry - policy->entries) < policy->entry_count;
}

static bool is_same(const struct ct_snapshot *a, const struct ct_snapshot *b)
{
	return a->environment.is_set == b->environment.is_set &&
	       a->environment.bytes == b->environment.bytes &&
	       strcmp(a->problem.message, b->problem.message) == 0 &&
	       ct_input_equal(&a->input, &b->input);
}

/*
 * Reads the policy, under load_lock. If an earlier snapshot has the same contents, returns that
 * one, so that repeated reloads use no more memory.
 */
static struct ct_snapshot *read_snapshot(void)
{
	struct ct_snapshot *fresh = calloc(1, sizeof(*fresh));

	if (!fresh)
		return without_memory();
	fill(fresh);
	for (struct ct_snapshot *earlier = published; earlier; earlier = earlier->older) {
		if (is_same(earlier, fresh)) {
			ct_policy_free(&fresh->policy);
			ct_input_free(&fresh->input);
			free(fresh);
			return earlier;
		}
	}
	/* Lookups may read a snapshot as soon as it is published, so it must be complete. */
	assert(fresh->host.view.source && can_be_cached(fresh, &fresh->host.view));
	fresh->older = published;
	fresh->generation = fresh->older ? fresh->older->generation + 1 : 0;
	published = fresh;
	return fresh;
}

/*
 * The thread that held the lock does not exist in a forked child. It published its snapshot with
 * one store or not at all, so the child can safely reset the lock.
 */
static void unlock_in_child(void)
{
	pthread_mutex_init(&load_lock, NULL);
}

__attribute__((constructor)) static void register_fork_handlers(void)
{
	pthread_atfork(NULL, NULL, unlock_in_child);
}

struct ct_snapshot *ct_snapshot_load(bool replace)
{
	int saved_errno = errno, cancel_state;
	struct ct_snapshot *snapshot;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&load_lock);
	if (replace || !ct_current_snapshot)
		ct_current_snapshot = read_snapshot();
	snapshot = ct_current_snapshot;
	pthread_mutex_unlock(&load_lock);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
	return snapshot;
}

static void cache_resolution(struct ct_snapshot *snapshot, int ordinal,
			     const struct ct_resolution *resolution)
{
	int empty = CT_SLOT_EMPTY;

	assert(can_be_cached(snapshot, &resolution->view));
	if (ordinal < 0 || ordinal >= CT_CACHED_ORDINALS ||
	    !atomic_compare_exchange_strong(&snapshot->ordinals[ordinal].state, &empty,
					    CT_SLOT_FILLING))
		return;
	snapshot->ordinals[ordinal].resolution = *resolution;
	assert(snapshot->ordinals[ordinal].state == CT_SLOT_FILLING);
	snapshot->ordinals[ordinal].state = CT_SLOT_READY;
	ct_log("device %d: threshold %zu (%s)%s%s", ordinal, resolution->view.threshold,
	       ct_word_name(&ct_sources, resolution->view.source), resolution->reason ? ": " : "",
	       resolution->reason ? resolution->reason : "");
}

struct ct_resolution ct_snapshot_resolve(struct ct_snapshot *snapshot, int ordinal)
{
	const struct ct_policy *policy = &snapshot->policy;
	struct ct_resolution resolution = snapshot->host;
	const char *why_unknown = NULL;
	int saved_errno = errno;

	assert(ordinal != COPYTUNE_ANY_DEVICE);
	if (!policy->configured.is_disabled &&
	    (policy->entry_count || policy->configured.gpu_count)) {
		struct ct_gpu gpu;

		why_unknown = ct_identify_ordinal(ordinal, &gpu);
		if (why_unknown)
			gpu = (struct ct_gpu){ 0 }; /* which matches no entry */
		resolution.view = ct_policy_view(policy, &gpu, snapshot->environment);
		resolution.reason =
			reason_for(snapshot, &resolution.view,
				   why_unknown ? why_unknown
					       : "the policy has no entry for this GPU under "
						 "this CUDA version; see 'copytune show'");
	}
	if (!why_unknown)
		cache_resolution(snapshot, ordinal, &resolution);
	errno = saved_errno;
	return resolution;
}
