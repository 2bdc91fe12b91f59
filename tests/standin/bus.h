/* SPDX-License-Identifier: Apache-2.0 */
/* The stand-in's GPUs in sysfs, procfs and /dev, for the preloaded open() and access(). */
#pragma once

#include <stdbool.h>

bool is_device_file(const char *path);
int open_device_file(const char *path);

bool is_device_node(const char *path);
int access_device_node(const char *path);
