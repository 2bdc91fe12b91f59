/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/gpu_table.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/json.h"
#include "cli/selection.h"
#include "probe/measure/missing.h"

#define NAME_COLUMNS "%3s  %-12.12s  %-17.17s  %9s "
#define PEAK_COLUMN " %6s"

struct ct_phrase ct_gpu_label(int ordinal, const struct ct_gpu *gpu)
{
	struct ct_phrase label;

	if (ordinal >= 0)
		snprintf(label.text, sizeof(label.text), "GPU %d (%s)", ordinal,
			 *gpu->pci ? gpu->pci : gpu->uuid);
	else if (*gpu->pci)
		snprintf(label.text, sizeof(label.text), "GPU %s", gpu->pci);
	else
		ct_text_copy(label.text, sizeof(label.text), gpu->uuid);
	return label;
}

bool ct_gpu_is_named(const char *name, int ordinal, const struct ct_gpu *gpu)
{
	/* The table has the start of the UUID in place of an unknown address. */
	if (!*gpu->pci && strlen(name) == strlen("GPU-01234567") &&
	    ct_name_skip(gpu->uuid, name) != gpu->uuid)
		return true;
	/* nvidia-smi prints the domain with eight digits. */
	return (*gpu->pci && (strcasecmp(name, gpu->pci) == 0 ||
			      strcasecmp(ct_name_skip(name, "0000"), gpu->pci) == 0)) ||
	       ct_selection_name_matches(name, ordinal, gpu->uuid);
}

void ct_gpu_table_header(void)
{
	printf(NAME_COLUMNS " %20s %13s\n", "", "", "", "", "peak GB/s", "pageable");
	printf(NAME_COLUMNS, "GPU", "PCI address", "model", "threshold");
	ct_for_each_route(route)
		printf(PEAK_COLUMN, ct_name_skip(ct_word_name(&ct_routes, route), "pageable-"));
	puts("  state");
}

void ct_gpu_table_row(int ordinal, const struct ct_gpu *gpu, const struct ct_entry *entry,
		      size_t threshold, const struct ct_health *health, const char *state)
{
	char number[12] = "-";

	if (ordinal >= 0)
		snprintf(number, sizeof(number), "%d", ordinal);
	printf(NAME_COLUMNS, number, *gpu->pci ? gpu->pci : gpu->uuid,
	       ct_name_skip(gpu->name, "NVIDIA "), ct_threshold_phrase(threshold).text);
	ct_for_each_route(route)
		printf(PEAK_COLUMN, entry && entry->peak_gb_s[route] > 0
					    ? ct_figure_phrase(entry->peak_gb_s[route]).text
					    : "-");
	printf("  %s\n", health->count ? ct_fault_name(health->faults[0].kind) : state);
}

void ct_faults_print(int ordinal, const struct ct_gpu *gpu, const struct ct_health *health)
{
	for (size_t i = 0; i < health->count; i++)
		printf("%s: %s\n", ct_gpu_label(ordinal, gpu).text, health->faults[i].text.message);
}

void ct_faults_json(const struct ct_entry *entry, const struct ct_health *health)
{
	ct_json_begin_array("unwell");
	ct_for_each_route_in(route, health->slow_routes) {
		ct_json_begin_object(NULL);
		ct_json_string("route", ct_word_name(&ct_routes, route));
		ct_json_number("gb_s", entry->peak_gb_s[route]);
		ct_json_string("message", ct_health_complaint(entry, route).message);
		ct_json_end_object();
	}
	ct_json_end_array();
	ct_json_begin_array("faults");
	for (size_t i = 0; i < health->count; i++) {
		const struct ct_fault *fault = &health->faults[i];

		ct_json_begin_object(NULL);
		ct_json_string("kind", ct_fault_name(fault->kind));
		ct_json_string("route",
			       fault->route ? ct_word_name(&ct_routes, fault->route) : NULL);
		ct_json_string("message", fault->text.message);
		ct_json_end_object();
	}
	ct_json_end_array();
}

void ct_missing_json(const struct ct_policy *policy)
{
	ct_json_begin_array("missing");
	for (size_t i = 0; i < policy->entry_count; i++) {
		const struct ct_entry *entry = &policy->entries[i];
		struct ct_health health;

		if (!ct_is_missing_here(entry))
			continue;
		health = ct_health_judge(entry, NULL);
		ct_json_begin_object(NULL);
		ct_json_gpu(-1, &entry->origin.gpu);
		ct_faults_json(entry, &health);
		ct_json_end_object();
	}
	ct_json_end_array();
}
