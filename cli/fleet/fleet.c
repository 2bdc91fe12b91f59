/* SPDX-License-Identifier: Apache-2.0 */
/* copytune fleet */
#include "cli/fleet/fleet.h"

#include <stdio.h>

#include "base/format.h"
#include "cli/command.h"
#include "cli/json.h"

#define STATUS_STANDS_OUT 1

static const char *format;

static void print_group(const struct ct_group *group)
{
	const struct ct_gpu *gpu = &group->members->origin.gpu;

	printf("%s, CUDA %s: %zu GPU%s\n", *gpu->name ? gpu->name : "unnamed",
	       ct_cuda_text(gpu->cuda).text, group->count, group->count == 1 ? "" : "s");
	printf("  %-20s %12s %12s %12s\n", "", "least", "median", "most");
	ct_for_each_figure(figure) {
		const struct ct_spread *spread = &group->spreads[figure];

		if (spread->count)
			printf("  %-20s %12s %12s %12s\n", ct_figure_name(figure).text,
			       ct_figure_value(figure, spread->least).text,
			       ct_figure_value(figure, spread->median).text,
			       ct_figure_value(figure, spread->most).text);
	}
	putchar('\n');
}

static void print_outlier(const struct ct_fleet_file *file)
{
	struct ct_path path;

	ct_text_copy(path.text, sizeof(path.text), file->path);
	printf(*file->host ? "%s (%s)\n" : "%s\n", path.text, file->host);
	for (size_t i = 0; i < file->reason_count; i++) {
		if (ct_reason_starts_gpu(file, i))
			printf(*file->reasons[i].pci ? "  %s (%s)\n" : "  %s\n",
			       file->reasons[i].uuid, file->reasons[i].pci);
		printf("    %s\n", file->reasons[i].text);
	}
}

static void print_text(const struct ct_fleet *fleet)
{
	for (size_t i = 0; i < fleet->group_count; i++)
		print_group(&fleet->groups[i]);
	printf("%zu of %zu file%s stand%s out\n", fleet->outlier_count, fleet->file_count,
	       fleet->file_count == 1 ? "" : "s", fleet->outlier_count == 1 ? "s" : "");
	for (size_t i = 0; i < fleet->outlier_count; i++)
		print_outlier(fleet->outliers[i]);
}

static void print_group_json(const struct ct_group *group)
{
	ct_json_begin_object(NULL);
	ct_json_string("name", group->members->origin.gpu.name);
	ct_json_string("cuda", ct_cuda_text(group->members->origin.gpu.cuda).text);
	ct_json_size("count", group->count);
	ct_json_begin_object("figures");
	ct_for_each_figure(figure) {
		const struct ct_spread *spread = &group->spreads[figure];

		ct_json_begin_object(ct_figure_key(figure).text);
		ct_json_size("count", spread->count);
		ct_json_number("least", spread->least);
		ct_json_number("median", spread->median);
		ct_json_number("most", spread->most);
		ct_json_end_object();
	}
	ct_json_end_object();
	ct_json_end_object();
}

static void print_outlier_json(const struct ct_fleet_file *file)
{
	ct_json_begin_object(NULL);
	ct_json_string("path", file->path);
	ct_json_string("host", file->host);
	ct_json_bool("readable", file->status == 0);
	ct_json_begin_array("reasons");
	for (size_t i = 0; i < file->reason_count; i++) {
		ct_json_begin_object(NULL);
		ct_json_string("uuid", file->reasons[i].uuid);
		ct_json_string("message", file->reasons[i].text);
		ct_json_end_object();
	}
	ct_json_end_array();
	ct_json_end_object();
}

static void print_json(const struct ct_fleet *fleet, int status)
{
	ct_json_begin_object(NULL);
	ct_json_size("files", fleet->file_count);
	ct_json_begin_array("groups");
	for (size_t i = 0; i < fleet->group_count; i++)
		print_group_json(&fleet->groups[i]);
	ct_json_end_array();
	ct_json_begin_array("outliers");
	for (size_t i = 0; i < fleet->outlier_count; i++)
		print_outlier_json(fleet->outliers[i]);
	ct_json_end_array();
	ct_json_size("status", (size_t)status);
	ct_json_end_object();
}

static int status_of(const struct ct_fleet *fleet)
{
	for (size_t i = 0; i < fleet->file_count; i++)
		if (fleet->files[i].status == 0)
			return fleet->outlier_count ? STATUS_STANDS_OUT : 0;
	return fleet->files->status;
}

static int run(struct ct_error *error)
{
	struct ct_fleet fleet = { 0 };
	bool json;
	int status = ct_parse_format(format, &json, error);

	if (status == 0)
		status = ct_fleet_read(ct_operands, &fleet, error);
	if (status == 0)
		status = ct_fleet_judge(&fleet, error);
	if (status == 0) {
		status = status_of(&fleet);
		json ? print_json(&fleet, status) : print_text(&fleet);
	}
	ct_fleet_free(&fleet);
	return status;
}

const struct ct_command ct_fleet_command = {
	.name = "fleet",
	.operands = "FILE...",
	.summary = "Compare many hosts' policies or samples, and name those that stand out",
	.options =
		(const struct ct_option[]){
			{ "format", "FORMAT", "text or json", &format, false },
			{ 0 },
		},
	.run = run,
};
