/* SPDX-License-Identifier: Apache-2.0 */
/* What the stand-in plays; README.md lists the settings. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

#define MOST_GPUS 16
#define WHOLE_HOST (-1)

/* Each library has its own copy of these, and some libraries are preloaded into any program. */
#pragma GCC visibility push(hidden)

/* `gpu` is a physical index, or WHOLE_HOST. */
const char *setting(const char *key, int gpu, const char *otherwise);
long setting_number(const char *key, int gpu, long otherwise);
bool setting_is(const char *key, int gpu, const char *value);

int gpu_count(void);

/* No real host has this domain, so nothing in its sysfs is taken for a stand-in's. */
#define PCI_DOMAIN 0xffff
unsigned gpu_bus(int gpu);

void gpu_uuid_text(int gpu, char *text, unsigned capacity);
void gpu_uuid(int gpu, unsigned char bytes[16]);
/* The GPU that "GPU-..." or "MIG-..." names, or -1. */
int gpu_with_uuid(const char *text);

/* Appends a line to the log, if there is one. */
void log_call(const char *format, ...) CT_PRINTF(1, 2);

#pragma GCC visibility pop
