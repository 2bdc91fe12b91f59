/* SPDX-License-Identifier: Apache-2.0 */
/* NVML, loaded at run time. It is optional: what it cannot tell is 0 or false. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool ct_nvml_driver_version(char *version, size_t capacity);

/* Fills in a GPU's UUID and name, by NVML's own index. False beyond the last GPU. */
struct ct_gpu;
bool ct_nvml_identify(unsigned index, struct ct_gpu *gpu);

/* By NVML's own index. `pci` is "" if the GPU does not answer. False beyond the last GPU. */
bool ct_nvml_address(unsigned index, char *pci, size_t capacity);

/* Fills in `lanes_now` and `is_awake` of the GPU with that UUID. */
void ct_nvml_link_state(struct ct_gpu *gpu);

/* How many processes have a compute context on the GPU, this one included. */
unsigned ct_nvml_process_count(const char *uuid);

/* Whether heat or a power brake is holding the GPU's clocks down. */
bool ct_nvml_is_throttled(const char *uuid);

/* What the GPU's PCIe link can carry one way, before the overhead of packets. */
double ct_nvml_link_gb_s(const char *uuid);

/* The link as it runs, or zeros. An idle one slows down, so ask just after using it. */
void ct_nvml_link_now(const char *uuid, size_t *generation, size_t *width);
