/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/missing.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "probe/measure/host.h"

#define PCI_DEVICES "/sys/bus/pci/devices"
#define MINOR_KEY "Device Minor:"

/* Reads the start of FOLDER/PCI/NAME. Returns its length, or -1 with errno set. */
static ssize_t read_device_file(const char *folder, const char *pci, const char *name, void *bytes,
				size_t capacity)
{
	char path[96];
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "%s/%s/%s", folder, pci, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	length = read(fd, bytes, capacity);
	close(fd);
	return length;
}

/*
 * Containers and cgroups do not hide the PCI bus. A device that fell off the bus since the boot is
 * still listed, but its registers read as all ones.
 */
static bool is_off_bus(const char *pci)
{
	unsigned char config[PCI_HEADER_TYPE + 1] = { 0 };

	if (read_device_file(PCI_DEVICES, pci, "config", config, sizeof(config)) < 0)
		return errno == ENOENT;
	return config[PCI_HEADER_TYPE] == 0xff;
}

/* Under WSL and in some sandboxes, sysfs lacks even the GPUs that work. */
static bool can_see_bus(const struct ct_inventory *inventory)
{
	for (int i = 0; i < inventory->count; i++)
		if (*inventory->gpus[i].pci && !is_off_bus(inventory->gpus[i].pci))
			return true;
	return inventory->count == 0 && !getenv("CUDA_VISIBLE_DEVICES") &&
	       access(PCI_DEVICES, F_OK) == 0;
}

/* A container hides a GPU by leaving out its device node, and a cgroup by refusing access to it. */
static bool may_use(const char *pci)
{
	char text[1024] = "", node[32];
	const char *minor;

	read_device_file("/proc/driver/nvidia/gpus", pci, "information", text, sizeof(text) - 1);
	minor = strstr(text, MINOR_KEY);
	if (!minor)
		return false;
	snprintf(node, sizeof(node), "/dev/nvidia%ld", strtol(minor + strlen(MINOR_KEY), NULL, 10));
	return access(node, R_OK | W_OK) == 0;
}

static bool is_ours(const struct ct_entry *entry)
{
	char host[sizeof(entry->origin.host)] = "";

	ct_host_name(host, sizeof(host));
	return *host && strcmp(entry->origin.host, host) == 0;
}

bool ct_is_missing_here(const struct ct_entry *entry)
{
	return entry->missing_s && is_ours(entry);
}

bool ct_same_place(const struct ct_origin *a, const struct ct_origin *b)
{
	return strcmp(a->host, b->host) == 0 &&
	       (ct_uuid_compare(a->gpu.uuid, b->gpu.uuid) == 0 ||
		(*a->gpu.pci && strcmp(a->gpu.pci, b->gpu.pci) == 0));
}

/* One entry stands for a GPU under every CUDA version, and for the cards that it replaced. */
static bool is_latest(const struct ct_entry *entry, const struct ct_policy *policy)
{
	for (size_t i = 0; i < policy->entry_count; i++) {
		const struct ct_origin *other = &policy->entries[i].origin;
		int order = CT_COMPARE(other->time_s, entry->origin.time_s);

		if (ct_same_place(other, &entry->origin) &&
		    (order ? order : ct_gpu_compare(&other->gpu, &entry->origin.gpu)) > 0)
			return false;
	}
	return true;
}

/* When a GPU is absent at boot, the firmware may give its address to the next. */
static bool has_moved(const struct ct_gpu *gpu, const struct ct_policy *policy)
{
	const struct ct_entry *own = ct_policy_find(policy, gpu);

	return own && *own->origin.gpu.pci && strcmp(own->origin.gpu.pci, gpu->pci) != 0;
}

static bool is_missing(const struct ct_entry *entry, const struct ct_policy *policy,
		       const struct ct_inventory *inventory)
{
	const struct ct_gpu *stored = &entry->origin.gpu;

	if (!*stored->pci || !is_latest(entry, policy) ||
	    ct_inventory_ordinal(inventory, stored) >= 0)
		return false;
	for (int i = 0; i < inventory->count; i++)
		if (strcmp(inventory->gpus[i].pci, stored->pci) == 0)
			return inventory->answering_count && has_moved(&inventory->gpus[i], policy);
	if (can_see_bus(inventory) && is_off_bus(stored->pci))
		return true;
	for (int i = 0; i < inventory->answering_count; i++)
		if (strcmp(inventory->answering[i], stored->pci) == 0)
			return false;
	/* It is on the bus. Either the driver could not start it, or it is hidden. */
	return (inventory->answering_count && may_use(stored->pci)) || entry->missing_s;
}

/* An entry lacks the address if an earlier release wrote it, or its GPU's absence was accepted. */
static bool learn_address(struct ct_gpu *stored, const struct ct_inventory *inventory)
{
	int ordinal = ct_inventory_ordinal(inventory, stored);

	if (*stored->pci || ordinal < 0 || !*inventory->gpus[ordinal].pci)
		return false;
	memcpy(stored->pci, inventory->gpus[ordinal].pci, sizeof(stored->pci));
	return true;
}

bool ct_inventory_note_missing(const struct ct_inventory *inventory, struct ct_policy *policy)
{
	bool changed = false;

	for (size_t i = 0; i < policy->entry_count; i++) {
		struct ct_entry *entry = &policy->entries[i];

		if (!is_ours(entry))
			continue;
		changed |= learn_address(&entry->origin.gpu, inventory);
		if (is_missing(entry, policy, inventory) == (entry->missing_s != 0))
			continue;
		entry->missing_s = entry->missing_s ? 0 : time(NULL);
		changed = true;
	}
	return changed;
}
