/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/standin/bus.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/standin/scenario.h"

#define DOMAIN "ffff:"

bool is_device_file(const char *path)
{
	return fnmatch("/sys/bus/pci/devices/" DOMAIN "*/config", path, 0) == 0 ||
	       fnmatch("/proc/driver/nvidia/gpus/" DOMAIN "*/information", path, 0) == 0;
}

/* The physical index of the device at the path's address, or -1. */
static int device_at(const char *path)
{
	for (int gpu = 0; gpu < MOST_GPUS; gpu++) {
		char address[24];

		snprintf(address, sizeof(address), DOMAIN "%02x:00.0", gpu_bus(gpu));
		if (strstr(path, address) && (gpu < gpu_count() || setting("unseen", gpu, NULL)))
			return gpu;
	}
	return -1;
}

int open_device_file(const char *path)
{
	int gpu = device_at(path), fd;
	char bytes[64] = "";

	if (gpu < 0 || !setting_number("sysfs", WHOLE_HOST, 1)) {
		errno = ENOENT;
		return -1;
	}
	if (strstr(path, "information"))
		snprintf(bytes, sizeof(bytes), "Model: \t\t Stand-in\nDevice Minor: \t %d\n", gpu);
	else if (setting_is("unseen", gpu, "fallen"))
		memset(bytes, 0xff, sizeof(bytes));
	fd = memfd_create("device", MFD_CLOEXEC);
	return pwrite(fd, bytes, sizeof(bytes), 0) < 0 ? -1 : fd;
}

static int minor_of(const char *path)
{
	return (int)strtol(path + strlen("/dev/nvidia"), NULL, 10);
}

bool is_device_node(const char *path)
{
	return fnmatch("/dev/nvidia[0-9]*", path, 0) == 0 &&
	       setting("unseen", minor_of(path), NULL);
}

int access_device_node(const char *path)
{
	errno = EPERM;
	return setting_is("unseen", minor_of(path), "denied") ? -1 : 0;
}
