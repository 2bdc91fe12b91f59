/* SPDX-License-Identifier: Apache-2.0 */
/* The files by which the kernel shows the stand-in's GPUs, for the preloaded open() and access().
 */
#pragma once

#include <stdbool.h>

bool is_device_file(const char *path);
int open_device_file(const char *path);

bool is_device_node(const char *path);
int access_device_node(const char *path);
