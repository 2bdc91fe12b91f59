/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/metrics.h"

#include <string.h>
#include <unistd.h>

#include "base/output.h"

static int store(const char *path, const struct ct_child_result *result, struct ct_error *error)
{
	const char *said = result->said.text ? result->said.text : "";
	struct ct_draft draft;

	if (*result->why.message)
		return ct_fail(error, result->status, "'copytune show' %s", result->why.message);
	if (result->status || !result->out.text)
		return ct_fail(error, EX_SOFTWARE, "%.*s", (int)strcspn(said, "\n"), said);
	ct_output_make_folders(path);
	if (ct_draft_begin(&draft, path, false, error))
		return EX_CANTCREAT;
	fputs(result->out.text, draft.stream);
	return ct_draft_commit(&draft, error);
}

static void on_shown(const struct ct_child_result *result, void *context)
{
	struct ct_metrics *metrics = context;
	struct ct_error error;

	if (store(metrics->path.text, result, &error))
		ct_say_once(&metrics->topic, LOG_ERR, "metrics_file is not up to date: %s",
			    error.message);
	ct_topic_end_round(&metrics->topic);
}

void ct_metrics_refresh(struct ct_metrics *metrics, const char *program,
			const struct ct_settings *settings)
{
	const char *const argv[] = { program,    "show",          "--format", "prometheus",
				     "--config", CT_CHILD_CONFIG, NULL };
	const struct ct_config *config = &settings->config;

	/* The collector would serve an abandoned file for ever. */
	if (*metrics->path.text && strcmp(metrics->path.text, config->metrics_file.text) != 0)
		unlink(metrics->path.text);
	metrics->path = config->metrics_file;
	if (*metrics->path.text)
		ct_child_start(&metrics->child, argv, &settings->input, config->gpu_time_limit_us);
	else
		ct_child_cancel(&metrics->child);
}

int ct_metrics_init(struct ct_metrics *metrics, sd_event *loop)
{
	return ct_child_init(&metrics->child, loop, on_shown, metrics);
}

void ct_metrics_free(struct ct_metrics *metrics)
{
	ct_child_free(&metrics->child);
	ct_topic_forget(&metrics->topic);
}
