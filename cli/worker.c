#include "cli/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/format.h"
#include "base/quantity.h"
#include "cli/progress.h"
#include "policy/store/stale.h"
#include "probe/measure/inventory.h"
#include "probe/measure/sweep.h"

/* How long to wait for a worker to end. One that is stuck in the kernel is left behind. */
#define EXIT_LIMIT_MS 2000

/* The worker sends this first, then a report on each GPU from the one that it was told. */
struct greeting {
	int status;
	struct ct_error error;
	struct ct_inventory inventory;
};

/* The samples follow it as the text of a samples file, so a probe equals its own replay. */
struct report {
	enum ct_outcome outcome;
	int status;
	struct ct_error message;
	size_t text_bytes;
};

static int measure(const struct ct_probe_plan *plan, int ordinal, const struct ct_gpu *gpu,
		   FILE *text, struct ct_error *error)
{
	struct ct_session session = { .ordinal = ordinal,
				      .gpu = gpu,
				      .config = plan->config,
				      .force = plan->force,
				      .progress = ct_progress_show };
	struct ct_recording recording = { 0 };
	int status;

	ct_progress_show(&session, 0);
	status = ct_session_open(&session, error);
	if (status == 0)
		status = ct_sweep(&session, &recording, error);
	if (status == 0)
		ct_recording_print(text, &recording);
	ct_session_close(&session);
	free(recording.samples);
	return status;
}

static void report_on(const struct ct_probe_plan *plan, int ordinal, const struct ct_gpu *gpu,
		      FILE *pipe)
{
	struct report report = { .outcome = CT_UNSELECTED };
	char *text = NULL;

	if (ct_selection_has(&plan->config->gpus, ordinal, gpu->uuid))
		report.outcome =
			plan->if_stale && !ct_entry_is_stale(ct_policy_find(plan->stored, gpu), gpu,
							     plan->config, time(NULL),
							     &report.message)
				? CT_CURRENT
				: CT_MEASURED;
	if (report.outcome == CT_MEASURED) {
		FILE *stream = open_memstream(&text, &report.text_bytes);

		report.status = stream ? measure(plan, ordinal, gpu, stream, &report.message) : 0;
		if (!stream || fclose(stream) != 0)
			report.status = ct_fail_memory(&report.message);
	}
	if (report.status) {
		report.outcome = report.status == EX_TEMPFAIL ? CT_SKIPPED : CT_FAILED;
		report.text_bytes = 0;
	}
	fwrite(&report, sizeof(report), 1, pipe);
	if (report.text_bytes)
		fwrite(text, 1, report.text_bytes, pipe);
	fflush(pipe);
	free(text);
}

static void work(const struct ct_probe_plan *plan, int first, FILE *pipe)
{
	struct greeting greeting = { 0 };

	greeting.status = ct_inventory_take(&greeting.inventory, &greeting.error);
	fwrite(&greeting, sizeof(greeting), 1, pipe);
	fflush(pipe);
	for (int ordinal = first; ordinal < greeting.inventory.count; ordinal++)
		report_on(plan, ordinal, &greeting.inventory.gpus[ordinal], pipe);
}

struct worker {
	pid_t pid;
	int fd;
	int limit_ms; /* for each message */
	bool timed_out;
};

static int start(const struct ct_probe_plan *plan, int first, struct worker *worker,
		 struct ct_error *error)
{
	pid_t parent = getpid();
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return ct_fail(error, EX_OSERR, "cannot make a pipe: %m");
	fflush(NULL);
	*worker = (struct worker){ .pid = fork(),
				   .fd = ends[0],
				   .limit_ms = (int)((plan->config->time_budget_us +
						      plan->config->gpu_time_limit_us) /
						     CT_MS) };
	if (worker->pid == 0) {
		FILE *pipe = fdopen(ends[1], "w");

		close(ends[0]);
		if (plan->private_fd >= 0)
			close(plan->private_fd);
		/* However the parent ends, the GPU is freed. */
		if (pipe && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
			work(plan, first, pipe);
		_exit(0);
	}
	close(ends[1]);
	if (worker->pid > 0)
		return 0;
	close(ends[0]);
	return ct_fail(error, EX_OSERR, "cannot start a process: %m");
}

static bool receive(struct worker *worker, void *buffer, size_t bytes)
{
	for (size_t have = 0; have < bytes;) {
		ssize_t got;

		worker->timed_out = TEMP_FAILURE_RETRY(poll(
					    &(struct pollfd){ .fd = worker->fd, .events = POLLIN },
					    1, worker->limit_ms)) == 0;
		got = worker->timed_out ? 0
					: TEMP_FAILURE_RETRY(read(worker->fd, (char *)buffer + have,
								  bytes - have));
		if (got <= 0)
			return false;
		have += (size_t)got;
	}
	return true;
}

/* Ends the worker, and says in `fate` what had become of it. */
static void stop(const struct worker *worker, struct ct_error *fate)
{
	int how = 0;

	kill(worker->pid, SIGKILL);
	for (int waited_ms = 0;
	     waited_ms < EXIT_LIMIT_MS && waitpid(worker->pid, &how, WNOHANG) == 0; waited_ms++)
		usleep(CT_MS);
	close(worker->fd);
	ct_progress_clear();
	if (worker->timed_out)
		ct_error_set(
			fate,
			"the driver hung: no answer within %s; check nvidia-smi and the kernel log",
			ct_duration_text((uint64_t)worker->limit_ms * CT_MS).text);
	else
		ct_error_set(
			fate,
			"the measuring process crashed (%s); check nvidia-smi and the kernel log",
			WIFSIGNALED(how) ? strsignal(WTERMSIG(how)) : "it exited");
}

static bool receive_result(struct worker *worker, struct ct_gpu_result *result)
{
	struct ct_input input = { .name = "the measurements" };
	struct report report;
	bool received;

	if (!receive(worker, &report, sizeof(report)))
		return false;
	result->outcome = report.outcome;
	result->status = report.status;
	result->message = report.message;
	if (report.outcome != CT_MEASURED)
		return true;
	input.length = report.text_bytes;
	input.text = calloc(input.length + 1, 1);
	received = input.text && receive(worker, input.text, input.length);
	if (received && ct_samples_parse(&input, &result->samples, &result->message)) {
		result->outcome = CT_FAILED;
		result->status = EX_UNAVAILABLE;
	}
	ct_input_free(&input);
	return received;
}

/* Runs one worker from GPU `*next` on, and leaves in `*next` where another should take over. */
static int run_worker(const struct ct_probe_plan *plan, int *next, struct ct_probe_results *results,
		      struct ct_error *error)
{
	struct greeting greeting;
	struct worker worker;
	struct ct_error unused;
	int status = start(plan, *next, &worker, error);

	if (status)
		return status;
	if (!receive(&worker, &greeting, sizeof(greeting))) {
		stop(&worker, error);
		return EX_TEMPFAIL;
	}
	if (greeting.status) {
		stop(&worker, &unused);
		*error = greeting.error;
		return greeting.status;
	}
	results->count = CT_MAX(greeting.inventory.count, *next);
	for (int ordinal = *next; ordinal < results->count; ordinal++)
		results->gpus[ordinal].gpu = greeting.inventory.gpus[ordinal];
	while (*next < results->count) {
		struct ct_gpu_result *result = &results->gpus[(*next)++];

		if (!receive_result(&worker, result)) {
			result->outcome = CT_FAILED;
			result->status = EX_TEMPFAIL;
			stop(&worker, &result->message);
			return 0;
		}
	}
	stop(&worker, &unused);
	return 0;
}

int ct_probe_all(const struct ct_probe_plan *plan, struct ct_probe_results *results,
		 struct ct_error *error)
{
	int next = 0, status;

	signal(SIGCHLD, SIG_DFL);
	do
		status = run_worker(plan, &next, results, error);
	while (status == 0 && next < results->count);
	if (next == 0)
		return status;
	/* CUDA would not start again after a crash. What was measured before it still counts. */
	for (; next < results->count; next++) {
		struct ct_gpu_result *result = &results->gpus[next];

		if (ct_selection_has(&plan->config->gpus, next, result->gpu.uuid))
			*result = (struct ct_gpu_result){ .gpu = result->gpu,
							  .outcome = CT_FAILED,
							  .status = status,
							  .message = *error };
	}
	*error->message = '\0';
	return 0;
}
