/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/service.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/format.h"
#include "base/text.h"
#include "daemon/access.h"
#include "daemon/metrics.h"
#include "daemon/outcome.h"
#include "daemon/watch.h"

struct service {
	const struct ct_service_options *options;
	sd_event *loop;
	struct ct_settings settings;
	struct ct_child probe;
	struct ct_metrics metrics;
	struct ct_watch watch;
	struct ct_timer next_attempt, ready_limit;
	struct ct_topic attempts;
	struct ct_error state; /* for STATUS= */
	uint64_t retry_us;     /* the last back-off, or 0 */
	bool is_ready;
	bool is_overtaken; /* something changed after the running attempt began */
	bool had_access;
};

static void publish_status(const struct service *service)
{
	const char *problem = service->settings.problem.message;
	struct ct_error status = service->state;

	if (*problem)
		ct_error_prefix(&status, "configuration refused (%.400s); ", problem);
	ct_text_clean(status.message);
	sd_notifyf(0, "STATUS=%s", status.message);
}

static void become_ready(struct service *service)
{
	if (!service->is_ready)
		sd_notify(0, "READY=1");
	service->is_ready = true;
	ct_timer_stop(&service->ready_limit);
}

static void on_ready_limit(void *context)
{
	ct_say(LOG_WARNING, "the first attempt has outlasted ready_limit; it goes on, but nothing "
			    "waits for it any longer");
	become_ready(context);
}

/*
 * The probe would set aside a policy that root has closed to it, and with it any threshold typed
 * there. The unit's privileged step hands such files over, so have the service started again.
 * Only access that has been lost counts, or a step that fails would cause a restart loop.
 */
static bool yields_to_restart(struct service *service)
{
	bool has_access = ct_state_is_accessible();

	if (has_access || !service->had_access || !service->options->exit_if_locked_out) {
		service->had_access = has_access;
		return false;
	}
	ct_error_set(&service->state, "the policy or its folder has been closed to the service");
	publish_status(service);
	if (*service->settings.problem.message) {
		ct_say(LOG_ERR, "%s; mend the configuration and reload", service->state.message);
	} else {
		ct_say(LOG_NOTICE, "%s; restarting to take it back", service->state.message);
		sd_event_exit(service->loop, EX_TEMPFAIL);
	}
	return true;
}

static void attempt(void *context)
{
	struct service *service = context;
	const char *const argv[] = {
		service->options->program, "probe", "--if-stale", "--format", "json", "--config",
		CT_CHILD_CONFIG,           NULL
	};

	service->is_overtaken = false;
	ct_timer_stop(&service->next_attempt);
	if (yields_to_restart(service))
		return;
	ct_state_share_policy();
	ct_error_set(&service->state, "checking the GPUs, and measuring any that is stale");
	publish_status(service);
	ct_child_start(&service->probe, argv, &service->settings.input,
		       service->settings.config.probe_time_limit_us);
}

/* Waiting does not mend a missing or mismatched driver: that is left to the watch. */
static uint64_t next_delay_us(struct service *service, int status)
{
	const struct ct_config *config = &service->settings.config;

	if (status == 0 || status == EX_UNAVAILABLE) {
		service->retry_us = 0;
		return config->check_interval_us;
	}
	service->retry_us = CT_MIN(CT_MAX(2 * service->retry_us, config->first_retry_us),
				   config->longest_retry_us);
	return service->retry_us;
}

static void on_probed(const struct ct_child_result *result, void *context)
{
	struct service *service = context;
	uint64_t delay_us = next_delay_us(service, result->status);
	struct ct_error summary;
	bool has_gpus = ct_outcome_report(result, &service->attempts, &summary);

	/* A container keeps the driver and the devices that it was started with. */
	if (!has_gpus && result->status == EX_UNAVAILABLE && service->options->exit_without_gpu) {
		sd_event_exit(service->loop, EX_UNAVAILABLE);
		return;
	}
	ct_error_set(&service->state, "%s (%s %s)", summary.message,
		     service->retry_us ? "retrying after" : "checking every",
		     ct_duration_text(delay_us).text);
	ct_watch_libraries(&service->watch, result->status == EX_UNAVAILABLE);
	ct_timer_set(&service->next_attempt, service->is_overtaken ? 0 : delay_us);
	publish_status(service);
	become_ready(service);
	ct_metrics_refresh(&service->metrics, service->options->program, &service->settings);
}

static void check_soon(void *context)
{
	struct service *service = context;

	service->retry_us = 0;
	if (service->probe.pid)
		service->is_overtaken = true;
	else
		attempt(service);
}

static void reload(struct service *service)
{
	bool changed;

	if (service->is_ready)
		sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64,
			   (uint64_t)ct_clock_us(CLOCK_MONOTONIC));
	if (ct_settings_load(&service->settings, &changed))
		ct_say(LOG_ERR, "%s; the last good configuration stays in force",
		       service->settings.problem.message);
	else
		ct_say(LOG_INFO, "reloaded the configuration");
	/* A probe holds the policy's lock, and a threshold must not wait for one that hangs. */
	if (changed)
		ct_child_cancel(&service->probe);
	publish_status(service);
	check_soon(service);
	if (service->is_ready)
		sd_notify(0, "READY=1");
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
	struct service *service = context;
	struct ct_child *const children[] = { &service->probe, &service->metrics.child };

	(void)source;
	if (info->ssi_signo == SIGCHLD)
		ct_children_reap(children, CT_LENGTH(children));
	else if (info->ssi_signo == SIGHUP)
		reload(service);
	else
		sd_event_exit(service->loop, 0);
	return 0;
}

static int catch_signals(struct service *service)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM, SIGCHLD };
	int result = 0;
	sigset_t blocked;

	sigemptyset(&blocked);
	for (size_t i = 0; i < CT_LENGTH(numbers) && result >= 0; i++) {
		sigaddset(&blocked, numbers[i]);
		sigprocmask(SIG_BLOCK, &blocked, NULL);
		result = sd_event_add_signal(service->loop, NULL, numbers[i], on_signal, service);
	}
	signal(SIGCHLD, SIG_DFL); /* if it was left ignored, children would vanish unseen */
	signal(SIGPIPE, SIG_IGN); /* the log's reader may go away */
	return result;
}

static int set_up(struct service *service)
{
	int result = sd_event_new(&service->loop);

	if (result >= 0)
		result = catch_signals(service);
	if (result >= 0)
		result = sd_event_set_watchdog(service->loop, true);
	if (result >= 0)
		result = ct_timer_init(&service->next_attempt, service->loop, attempt, service);
	if (result >= 0)
		result = ct_timer_init(&service->ready_limit, service->loop, on_ready_limit,
				       service);
	if (result >= 0)
		result = ct_child_init(&service->probe, service->loop, on_probed, service);
	if (result >= 0)
		result = ct_metrics_init(&service->metrics, service->loop);
	if (result >= 0)
		result = ct_watch_init(&service->watch, service->loop, check_soon, service);
	return result;
}

static void tear_down(struct service *service)
{
	ct_child_free(&service->probe);
	ct_metrics_free(&service->metrics);
	ct_watch_free(&service->watch);
	ct_timer_free(&service->next_attempt);
	ct_timer_free(&service->ready_limit);
	ct_topic_forget(&service->attempts);
	ct_settings_free(&service->settings);
	sd_event_unref(service->loop);
}

int ct_service_run(const struct ct_service_options *options, struct ct_error *error)
{
	struct service service = { .options = options, .settings.path = options->config_path };
	bool changed;
	int status = ct_settings_load(&service.settings, &changed);

	*error = service.settings.problem;
	if (status == 0)
		status = set_up(&service);
	if (status == 0) {
		ct_timer_set(&service.ready_limit, service.settings.config.ready_limit_us);
		attempt(&service);
		status = sd_event_loop(service.loop);
		sd_notify(0, "STOPPING=1");
	}
	if (status < 0)
		status = ct_fail(error, EX_OSERR, "the event loop failed: %s", strerror(-status));
	tear_down(&service);
	return status;
}
