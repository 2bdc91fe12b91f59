/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/run/postpone.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/output.h"
#include "base/quantity.h"
#include "copy/driver/driver.h"
#include "probe/measure/host.h"
#include "probe/measure/session.h"

/* The pause is this many times as long as the failed attempt took. */
#define PAUSE_RATIO 1000
#define LEAST_PAUSE_S 60

/* FNV-1a, over the text and its terminator. */
static uint64_t add_to_hash(uint64_t hash, const char *text)
{
	for (size_t i = 0, length = strlen(text); i <= length; i++)
		hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3U;
	return hash;
}

/* The GPUs identify a host better than its name does, which differs in each container. */
static struct ct_path note_path(const char *policy_path, const struct ct_inventory *listed)
{
	const char *visible = getenv("CUDA_VISIBLE_DEVICES");
	uint64_t hash = add_to_hash(0xcbf29ce484222325U, visible ? visible : "all");
	char host[256] = "";
	struct ct_path path;

	for (int i = 0; i < listed->count; i++)
		hash = add_to_hash(add_to_hash(hash, listed->gpus[i].uuid), listed->gpus[i].driver);
	if (!listed->count)
		ct_host_name(host, sizeof(host));
	snprintf(path.text, sizeof(path.text), "%.*spostponed/%016" PRIx64 "-cuda-%d-cpus-%u",
		 (int)(basename(policy_path) - policy_path), policy_path, add_to_hash(hash, host),
		 ct_cuda.version, ct_session_cpus());
	return path;
}

/* When the policy was written, or 0 if there is none. */
static long long policy_time_us(const char *policy_path)
{
	struct stat info;

	if (stat(policy_path, &info) != 0)
		return 0;
	return info.st_mtim.tv_sec * (long long)CT_SECOND + info.st_mtim.tv_nsec / 1000;
}

/* A note holds two numbers: the time at which it lapses, and policy_time_us(). */
bool ct_probing_is_postponed(const char *policy_path, const struct ct_inventory *listed)
{
	struct ct_path path = note_path(policy_path, listed);
	struct ct_error unused;
	struct ct_input note;
	bool holds;
	char *rest;

	if (ct_input_read(path.text, CT_KIB, &note, &unused))
		return false;
	holds = time(NULL) < strtoll(note.text, &rest, 10) &&
		strtoll(rest, NULL, 10) == policy_time_us(policy_path);
	ct_input_free(&note);
	return holds;
}

void ct_probing_postpone(const char *policy_path, const struct ct_inventory *listed, double lost_us)
{
	long long pause_s = CT_MAX((long long)(PAUSE_RATIO * lost_us / CT_SECOND), LEAST_PAUSE_S);
	struct ct_path path = note_path(policy_path, listed);
	struct ct_error unused;
	struct ct_draft draft;

	ct_output_make_folders(path.text);
	if (ct_draft_begin(&draft, path.text, false, &unused))
		return;
	fprintf(draft.stream, "%lld %lld\n", time(NULL) + pause_s, policy_time_us(policy_path));
	ct_draft_commit(&draft, &unused);
}
