/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/host.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "copy/host/numa.h"

/* The first line that starts with `key`, from after its colon; the first line if `key` is "". */
static bool read_field(const char *path, const char *key, char *value, size_t capacity)
{
	FILE *stream = fopen(path, "re");
	char line[4096];
	bool found = false;

	while (stream && !found && fgets(line, sizeof(line), stream)) {
		const char *colon = strchr(line, ':');

		found = strncmp(line, key, strlen(key)) == 0;
		line[strcspn(line, "\n")] = '\0';
		if (found)
			ct_text_copy(value, capacity,
				     *key && colon ? ct_skip_blanks(colon + 1) : line);
	}
	if (stream)
		fclose(stream);
	return found;
}

void ct_host_name(char *name, size_t capacity)
{
	const char *given = getenv("COPYTUNE_HOST");
	struct utsname system;

	if (given && *given)
		ct_text_copy(name, capacity, given);
	else if (uname(&system) == 0)
		ct_text_copy(name, capacity, system.nodename);
}

void ct_host_cpu(char *model, size_t capacity)
{
	/* Arm hosts give only a part number. */
	if (!read_field("/proc/cpuinfo", "model name", model, capacity))
		read_field("/proc/cpuinfo", "CPU part", model, capacity);
}

void ct_host_driver_version(char *version, size_t capacity)
{
	read_field("/sys/module/nvidia/version", "", version, capacity);
}

void ct_host_move_beside(const char *bus_id)
{
	static cpu_set_t allowed;
	cpu_set_t near = ct_numa_node_of_device("/sys", bus_id).cpus;

	if (CPU_COUNT(&allowed) == 0 && sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		return;
	CPU_AND(&near, &near, &allowed);
	sched_setaffinity(0, sizeof(near), CPU_COUNT(&near) ? &near : &allowed);
}
