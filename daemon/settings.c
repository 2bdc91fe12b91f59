/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/settings.h"

int ct_settings_load(struct ct_settings *settings, bool *changed)
{
	struct ct_settings fresh = { .path = settings->path };
	int status = ct_config_read_text(fresh.path, &fresh.input, &settings->problem);

	if (status == 0)
		status = ct_config_parse(&fresh.input, &fresh.config, &settings->problem);
	if (status) {
		*changed = false;
		ct_input_free(&fresh.input);
		return status;
	}
	*changed = !settings->input.text || !ct_input_equal(&settings->input, &fresh.input);
	ct_settings_free(settings);
	*settings = fresh;
	return 0;
}

void ct_settings_free(struct ct_settings *settings)
{
	ct_config_free(&settings->config);
	ct_input_free(&settings->input);
}
