/* SPDX-License-Identifier: Apache-2.0 */
/* The last good configuration. Its text is kept for the children, who never read the file. */
#pragma once

#include "policy/store/config.h"

struct ct_settings {
	const char *path; /* NULL: CT_CONFIG_PATH, which need not exist */
	struct ct_config config;
	struct ct_input input;
	struct ct_error problem; /* why the file as it now stands was refused, or "" */
};

/* Reads the file, and says whether its text is new. Failure changes nothing but `problem`. */
int ct_settings_load(struct ct_settings *settings, bool *changed);
void ct_settings_free(struct ct_settings *settings);
