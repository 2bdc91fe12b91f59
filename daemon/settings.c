#include "daemon/settings.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static int read_text(const char *path, struct ct_input *input, struct ct_error *error)
{
	if (!path && access(CT_CONFIG_PATH, F_OK) != 0 && errno == ENOENT)
		return ct_input_from_memory(CT_CONFIG_PATH, "", 0, input, error);
	return ct_input_read(path ? path : CT_CONFIG_PATH, CT_CONFIG_MAX_BYTES, input, error);
}

int ct_settings_load(struct ct_settings *settings, bool *changed)
{
	struct ct_settings fresh = { .path = settings->path };
	int status = read_text(fresh.path, &fresh.input, &settings->problem);

	if (status == 0)
		status = ct_config_parse(&fresh.input, &fresh.config, &settings->problem);
	if (status) {
		*changed = false;
		ct_input_free(&fresh.input);
		return status;
	}
	*changed = !settings->input.text || strcmp(settings->input.text, fresh.input.text) != 0;
	ct_settings_free(settings);
	*settings = fresh;
	return 0;
}

void ct_settings_free(struct ct_settings *settings)
{
	ct_config_free(&settings->config);
	ct_input_free(&settings->input);
}
