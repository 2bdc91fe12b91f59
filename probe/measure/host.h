/* SPDX-License-Identifier: Apache-2.0 */
/* What Linux says about the host. Where it says nothing, text is left as it was. */
#pragma once

#include <stddef.h>

/* $COPYTUNE_HOST, since a container has a name of its own; else the kernel's. */
void ct_host_name(char *name, size_t capacity);

void ct_host_cpu(char *model, size_t capacity);
void ct_host_driver_version(char *version, size_t capacity);

/*
 * Moves this thread to the CPUs beside a PCI device ("0000:41:00.0"), among those that it was first
 * allowed. Memory that it touches afterwards comes from that NUMA node.
 */
void ct_host_move_beside(const char *bus_id);
