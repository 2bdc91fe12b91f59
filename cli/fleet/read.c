/* SPDX-License-Identifier: Apache-2.0 */
/* From files to a fleet's members, with what each file says against itself. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "cli/entry.h"
#include "cli/fleet/fleet.h"
#include "policy/store/health.h"
#include "probe/fit/fit.h"
#include "probe/samples/csv.h"

/* A low peak is as grave as the share that it has lost, and at least this. */
#define UNWELL_GRAVITY 0.5

bool ct_fleet_file_blame(struct ct_fleet_file *file, const struct ct_gpu *gpu, double gravity,
			 const char *format, ...)
{
	struct ct_reason *reasons =
				 ct_array_grow(file->reasons, file->reason_count, sizeof(*reasons)),
			 reason = { 0 };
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
	if (gpu) {
		ct_text_copy(reason.uuid, sizeof(reason.uuid), gpu->uuid);
		ct_text_copy(reason.pci, sizeof(reason.pci), gpu->pci);
	}
	for (; place > 0 && strcmp(reasons[place - 1].uuid, reason.uuid) > 0; place--)
		reasons[place] = reasons[place - 1];
	reasons[place] = reason;
	file->reason_count++;
	file->gravity = fmax(file->gravity, gravity);
	return true;
}

static struct ct_member member_of(const struct ct_entry *entry, unsigned unwell)
{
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
		member.best_gb_s[route] = ct_best_gb_s(entry, route);
		if (entry->accepted_gb_s[route] > 0)
			member.accepted |= 1U << route & ~unwell;
	}
	if (member.accepted & CT_ON_PINNED)
		member.accepted |= 1U << CT_LINK_GENERATION | 1U << CT_LINK_WIDTH;
	if (ct_link_is_accepted(entry))
		member.accepted |= CT_LINK_FIGURES & ~unwell;
	return member;
}

/* `*unwell` gets the figures that the faults explain. */
static bool add_faults(struct ct_fleet_file *file, const struct ct_entry *entry, unsigned *unwell)
{
	const struct ct_health health = ct_health_judge(entry, NULL);
	bool added = true;

	for (const struct ct_fault *fault = health.faults; fault < health.faults + health.count;
	     fault++) {
		int figure = fault->kind == CT_FAULT_NARROW_LINK ? CT_LINK_WIDTH : fault->route;
		double kept =
			fault->route ? entry->peak_gb_s[figure] / ct_best_gb_s(entry, figure) : 0;

		if (!ct_figure_is_explained(figure, *unwell))
			added &= ct_fleet_file_blame(file, &entry->origin.gpu,
						     fmax(1 - kept, UNWELL_GRAVITY), "%s",
						     fault->text.message);
		*unwell |= figure ? 1U << figure : 0;
	}
	*unwell |= health.slow_routes;
	return added;
}

static bool add_entry(struct ct_fleet *fleet, struct ct_fleet_file *file,
		      const struct ct_entry *entry, bool is_disabled)
{
	struct ct_member *member;
	unsigned unwell = 0;

	if (!*file->host && (!entry->retired_s || entry->missing_s))
		ct_text_copy(file->host, sizeof(file->host), entry->origin.host);
	if (!add_faults(file, entry, &unwell))
		return false;
	if (entry->retired_s || entry->missing_s)
		return true;
	member = ct_array_grow(fleet->members, fleet->member_count, sizeof(*member));
	if (!member)
		return false;
	fleet->members = member;
	member += fleet->member_count++;
	*member = member_of(entry, unwell);
	member->file = file;
	member->is_disabled = is_disabled;
	member->is_first = member == fleet->members || member[-1].file != file;
	if (entry->origin.time_s && (!file->oldest_s || entry->origin.time_s < file->oldest_s))
		file->oldest_s = entry->origin.time_s;
	return true;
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
		added = add_entry(fleet, file, &policy.entries[i], policy.configured.is_disabled);
	if (fleet->member_count > before)
		file->gpu_count = count_gpus(fleet->members + before, fleet->member_count - before);
	else if (status == 0 && added)
		added = ct_fleet_file_blame(file, NULL, UNWELL_GRAVITY, "it has no entry in use");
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
		    !ct_fleet_file_blame(file, NULL, UNWELL_GRAVITY, "unreadable: %s",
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
