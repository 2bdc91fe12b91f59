/* SPDX-License-Identifier: Apache-2.0 */
/* From files to a fleet's members, with what each file says against itself. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "cli/fleet/fleet.h"
#include "cli/phrase.h"
#include "cli/summary.h"
#include "policy/store/health.h"
#include "probe/fit/fit.h"
#include "probe/samples/csv.h"

/* A low peak is as grave as the share that it has lost, and at least this. */
#define UNWELL_GRAVITY 0.5

bool ct_fleet_file_blame(struct ct_fleet_file *file, const char *uuid, double gravity,
			 const char *format, ...)
{
	struct ct_reason *reasons =
				 ct_array_grow(file->reasons, file->reason_count, sizeof(*reasons)),
			 reason;
	size_t place = file->reason_count;
	va_list arguments;
	int length;

	if (!reasons)
		return false;
	file->reasons = reasons;
	va_start(arguments, format);
	length = vasprintf(&reason.text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return false;
	ct_text_clean(reason.text);
	ct_text_copy(reason.uuid, sizeof(reason.uuid), uuid);
	for (; place > 0 && strcmp(reasons[place - 1].uuid, reason.uuid) > 0; place--)
		reasons[place] = reasons[place - 1];
	reasons[place] = reason;
	file->reason_count++;
	file->gravity = fmax(file->gravity, gravity);
	return true;
}

static struct ct_member member_of(const struct ct_entry *entry)
{
	unsigned unwell = ct_health_unwell_routes(entry);
	struct ct_member member = {
		.origin = entry->origin,
		.flag_works = entry->flag_works,
		.odd = unwell,
		.figures = {
			[CT_CE_RATE] = ct_known(entry->engines[CT_ENGINE_CE].gb_s),
			[CT_CE_LATENCY] = ct_known(entry->engines[CT_ENGINE_CE].latency_us),
			[CT_SM_LATENCY] = ct_known(entry->engines[CT_ENGINE_SM].latency_us),
			[CT_THRESHOLD] = entry->flag_works ? (double)entry->threshold : NAN,
			[CT_LINK_GENERATION] = ct_known((double)entry->origin.link_generation),
			[CT_LINK_WIDTH] = ct_known((double)entry->origin.link_width),
		},
	};

	ct_for_each_route(route) {
		member.figures[route] = ct_known(entry->peak_gb_s[route]);
		if (entry->accepted_gb_s[route] > 0)
			member.accepted |= 1U << route & ~unwell;
	}
	if (member.accepted & CT_ON_PINNED)
		member.accepted |= 1U << CT_LINK_GENERATION | 1U << CT_LINK_WIDTH;
	return member;
}

static bool add_entry(struct ct_fleet *fleet, struct ct_fleet_file *file,
		      const struct ct_entry *entry, bool is_disabled)
{
	struct ct_member *member =
		ct_array_grow(fleet->members, fleet->member_count, sizeof(*member));
	const char *uuid = entry->origin.gpu.uuid;
	bool added = true;

	if (!member)
		return false;
	fleet->members = member;
	member += fleet->member_count++;
	*member = member_of(entry);
	member->file = file;
	member->is_disabled = is_disabled;
	member->is_first = member == fleet->members || member[-1].file != file;
	if (entry->origin.time_s && (!file->oldest_s || entry->origin.time_s < file->oldest_s))
		file->oldest_s = entry->origin.time_s;
	if (!*file->host)
		ct_text_copy(file->host, sizeof(file->host), entry->origin.host);
	if (entry->dropped)
		added = ct_fleet_file_blame(file, uuid, 1, "dropped for copying wrongly: %s",
					    ct_set_phrase(&ct_strategies, entry->dropped).text);
	ct_for_each_route_in(route, member->odd) {
		added &= ct_fleet_file_blame(
			file, uuid,
			fmax(1 - entry->peak_gb_s[route] / ct_best_gb_s(entry, route),
			     UNWELL_GRAVITY),
			"%s", ct_health_complaint(entry, route).message);
		if (CT_LINK_FIGURES & 1U << route)
			break;
	}
	return added;
}

/* A GPU may have an entry for each of several CUDA versions. */
static size_t count_gpus(const struct ct_member *members, size_t member_count)
{
	size_t count = 0;

	for (size_t i = 0; i < member_count; i++) {
		size_t first = 0;

		while (ct_uuid_compare(members[first].origin.gpu.uuid, members[i].origin.gpu.uuid))
			first++;
		count += first == i;
	}
	return count;
}

static int add_policy(struct ct_fleet *fleet, struct ct_fleet_file *file, struct ct_error *error)
{
	size_t before = fleet->member_count;
	struct ct_policy policy;
	int status = ct_policy_read(file->path, &policy, error);
	bool added = true;

	for (size_t i = 0; i < policy.entry_count && added; i++)
		if (!policy.entries[i].retired_s)
			added = add_entry(fleet, file, &policy.entries[i],
					  policy.configured.is_disabled);
	if (fleet->member_count > before)
		file->gpu_count = count_gpus(fleet->members + before, fleet->member_count - before);
	else if (status == 0 && added)
		added = ct_fleet_file_blame(file, "", UNWELL_GRAVITY, "it has no entry in use");
	ct_policy_free(&policy);
	return added ? status : ct_fail_memory(error);
}

static int add_samples(struct ct_fleet *fleet, struct ct_fleet_file *file, struct ct_error *error)
{
	struct ct_samples samples = { 0 };
	int status = ct_samples_read(file->path, &samples, error);

	for (size_t i = 0; i < samples.count && !status; i++) {
		struct ct_entry entry;

		status = ct_fit_figures(&samples.recordings[i], NULL, &entry, error);
		if (status == 0 && !add_entry(fleet, file, &entry, false))
			status = ct_fail_memory(error);
	}
	ct_samples_free(&samples);
	return status;
}

/* Both formats have this word. In a policy it is always a key, and in samples it heads a column. */
static bool holds_samples(const char *path)
{
	static const char word[] = "latency_us";
	const char *ending = strrchr(path, '.');
	struct ct_input input;
	struct ct_error unused;
	bool found = false;

	if (ending && ct_name_is(ending, ".csv"))
		return true;
	if (ending && ct_name_is(ending, ".yaml"))
		return false;
	if (ct_csv_read(path, CT_SAMPLES_MAX_BYTES, &input, &unused) == 0)
		for (const char *at = input.text; !found && (at = strcasestr(at, word));) {
			at += strlen(word);
			found = at[strspn(at, "\"' ")] != ':';
		}
	ct_input_free(&input);
	return found;
}

int ct_fleet_read(char *const *paths, struct ct_fleet *fleet, struct ct_error *error)
{
	size_t count = 0;

	while (paths[count])
		count++;
	*fleet = (struct ct_fleet){ .files = calloc(count + 1, sizeof(*fleet->files)) };
	if (!fleet->files)
		return ct_fail_memory(error);
	while (fleet->file_count < count) {
		struct ct_fleet_file *file = &fleet->files[fleet->file_count];
		struct ct_error problem;
		size_t named;

		file->path = paths[fleet->file_count++];
		file->is_policy = !holds_samples(file->path);
		file->status = (file->is_policy ? add_policy : add_samples)(fleet, file, &problem);
		if (file->status == 0)
			continue;
		/* Each reason stands under its file's name already. */
		named = strlen(file->path);
		named = strncmp(problem.message, file->path, named) == 0 &&
					problem.message[named] == ':'
				? named + 2
				: 0;
		if (file->status == EX_OSERR ||
		    !ct_fleet_file_blame(file, "", UNWELL_GRAVITY, "unreadable: %s",
					 problem.message + named))
			return ct_fail_memory(error);
	}
	return 0;
}

void ct_fleet_free(struct ct_fleet *fleet)
{
	for (struct ct_fleet_file *file = fleet->files; file < fleet->files + fleet->file_count;
	     file++) {
		for (size_t i = 0; i < file->reason_count; i++)
			free(file->reasons[i].text);
		free(file->reasons);
	}
	free(fleet->files);
	free(fleet->members);
	free(fleet->groups);
	free(fleet->outliers);
}
