/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/format.h"
#include "base/quantity.h"
#include "cli/gpu_table.h"

/* Spaces, not escape codes, wipe the line of progress, so that any terminal will do. */
#define PROGRESS_WIDTH 72

/* How long to wait for a worker to end. One that is stuck in the kernel is left behind. */
#define EXIT_LIMIT_MS 2000

/*
 * A healthy GPU needs under 2 s beyond its budget. One that needs this long goes to the end of the
 * queue, so that it cannot use up a time limit that is set from outside, such as Slurm's.
 */
#define FIRST_TRY_LIMIT_US (8 * CT_SECOND)

/* The worker sends this first, then a result and its output for each GPU that is left to do. */
struct greeting {
	int status;
	struct ct_error error;
	struct ct_inventory inventory;
};

/* The ordinals that are left to do. A GPU comes at most twice. */
struct queue {
	int ordinals[2 * CT_MAX_GPUS];
	int next, end;
	bool is_filled; /* by the first worker, which finds the GPUs */
};

static void show_progress(const struct ct_session *session, double share)
{
	char line[PROGRESS_WIDTH + 1] = "";

	if (session)
		snprintf(line, sizeof(line), "Measuring GPU %d, %.36s: %.0f%%", session->ordinal,
			 session->gpu->name, 100 * share);
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "%-*s\r", PROGRESS_WIDTH, line);
}

static void report_on(const struct ct_worker_task *task, int ordinal, const struct ct_gpu *gpu,
		      FILE *pipe)
{
	struct ct_session session = { .ordinal = ordinal,
				      .gpu = gpu,
				      .config = task->config,
				      .force = task->force,
				      .how_to_force = "pass --force",
				      .progress = show_progress };
	struct ct_gpu_result result = { .is_selected = true };
	FILE *output = open_memstream(&result.output.text, &result.output.length);

	if (output)
		result.status = task->work(task->context, &session, output, &result.message);
	/* After a failed call, every check of bytes fails too. */
	if (session.rig && !session.rig->failure)
		result.dropped = session.dropped;
	ct_session_close(&session);
	if (!output || fclose(output) != 0)
		result.status = ct_fail_memory(&result.message);
	if (result.status)
		result.output.length = 0;
	fwrite(&result, sizeof(result), 1, pipe);
	if (result.output.length)
		fwrite(result.output.text, 1, result.output.length, pipe);
	fflush(pipe);
	ct_input_free(&result.output);
}

static void fill(struct queue *queue, const struct ct_worker_task *task,
		 const struct ct_inventory *inventory)
{
	for (int i = 0; task->work && i < inventory->count; i++)
		if (ct_selection_has(&task->config->gpus, i, inventory->gpus[i].uuid))
			queue->ordinals[queue->end++] = i;
	queue->is_filled = true;
}

static void work(const struct ct_worker_task *task, struct queue *queue, FILE *pipe)
{
	struct greeting greeting = { 0 };

	/* These are one job's settings, and what is measured serves every job. */
	unsetenv("CUDA_LAUNCH_BLOCKING");
	unsetenv("CUDA_DEVICE_MAX_CONNECTIONS");
	unsetenv("CUDA_DEVICE_MAX_COPY_CONNECTIONS");
	if (task->only_lists)
		ct_inventory_list(&greeting.inventory);
	else
		greeting.status = ct_inventory_take(&greeting.inventory, &greeting.error);
	fwrite(&greeting, sizeof(greeting), 1, pipe);
	fflush(pipe);
	if (!queue->is_filled)
		fill(queue, task, &greeting.inventory);
	for (int i = queue->next; i < queue->end; i++)
		report_on(task, queue->ordinals[i], &greeting.inventory.gpus[queue->ordinals[i]],
			  pipe);
}

struct worker {
	const struct ct_worker_task *task;
	pid_t pid;
	int fd;
	uint64_t limit_us; /* for each message, beyond the budget */
	bool timed_out;
};

static uint64_t patience_us(const struct worker *worker)
{
	return worker->limit_us + (worker->task->work ? worker->task->config->time_budget_us : 0);
}

static int time_left_ms(const struct ct_worker_task *task)
{
	double left_us = task->deadline_us - ct_real_us();

	return task->deadline_us > 0 ? (int)CT_MAX(left_us / CT_MS, 0) : INT_MAX;
}

static int start(const struct ct_worker_task *task, struct queue *queue, struct worker *worker,
		 struct ct_error *error)
{
	pid_t parent = getpid();
	int ends[2];

	if (time_left_ms(task) == 0)
		return ct_fail(error, EX_TEMPFAIL, CT_OUT_OF_TIME);
	if (pipe2(ends, O_CLOEXEC) != 0)
		return ct_fail(error, EX_OSERR, "cannot make a pipe: %m");
	fflush(NULL);
	*worker = (struct worker){ .task = task,
				   .pid = fork(),
				   .fd = ends[0],
				   .limit_us = task->config->gpu_time_limit_us };
	if (worker->pid == 0) {
		FILE *pipe = fdopen(ends[1], "w");

		close(ends[0]);
		if (task->private_fd > 0)
			close(task->private_fd);
		/* However the parent ends, the GPU is freed. */
		if (pipe && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
			work(task, queue, pipe);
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
		struct pollfd readable = { .fd = worker->fd, .events = POLLIN };
		int wait_ms =
			CT_MIN((int)(patience_us(worker) / CT_MS), time_left_ms(worker->task));
		ssize_t got;

		worker->timed_out = TEMP_FAILURE_RETRY(poll(&readable, 1, wait_ms)) == 0;
		if (worker->timed_out)
			return false;
		got = TEMP_FAILURE_RETRY(read(worker->fd, (char *)buffer + have, bytes - have));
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
	if (worker->timed_out && time_left_ms(worker->task) == 0)
		ct_error_set(fate, CT_OUT_OF_TIME);
	else if (worker->timed_out)
		ct_error_set(
			fate,
			"the driver hung: no answer within %s; check nvidia-smi and the kernel log",
			ct_duration_text(patience_us(worker)).text);
	else
		ct_error_set(fate,
			     "the process that used the driver crashed (%s); check nvidia-smi and "
			     "the kernel log",
			     WIFSIGNALED(how) ? strsignal(WTERMSIG(how)) : "it exited");
}

static bool receive_result(struct worker *worker, struct ct_gpu_result *result)
{
	bool received = receive(worker, result, sizeof(*result));

	show_progress(NULL, 0);
	result->output.name = "the measurements";
	result->output.text = received ? calloc(result->output.length + 1, 1) : NULL;
	return result->output.text && receive(worker, result->output.text, result->output.length);
}

static void give_up(struct ct_gpu_result *result, int status, const struct ct_error *why)
{
	ct_input_free(&result->output);
	*result = (struct ct_gpu_result){
		.is_selected = true, .status = status, .has_failed = true, .message = *why
	};
}

/* Takes results until the queue is empty or the worker fails, and then stops the worker. */
static int collect(struct worker *worker, struct queue *queue, struct ct_results *results,
		   struct ct_error *error)
{
	const struct ct_worker_task *task = worker->task;
	struct ct_error fate;
	int status = 0;

	while (status == 0 && queue->next < queue->end) {
		int ordinal = queue->ordinals[queue->next++];
		struct ct_gpu_result *result = &results->gpus[ordinal], received = { 0 };
		bool may_retry = !result->has_failed && queue->next < queue->end &&
				 task->config->gpu_time_limit_us > FIRST_TRY_LIMIT_US;

		worker->limit_us = may_retry ? FIRST_TRY_LIMIT_US : task->config->gpu_time_limit_us;
		if (!receive_result(worker, &received)) {
			ct_input_free(&received.output);
			stop(worker, &fate);
			give_up(result, EX_TEMPFAIL, &fate);
			if (may_retry && worker->timed_out && time_left_ms(task) > 0) {
				ct_notice("%s does not answer, and is tried again after the "
					  "others",
					  ct_gpu_label(ordinal, &results->inventory.gpus[ordinal])
						  .text);
				queue->ordinals[queue->end++] = ordinal;
			}
			return 0;
		}
		/* If the GPU seems to be in use, that may be by the worker that hung on it. */
		if (result->has_failed && received.status == EX_TEMPFAIL)
			ct_input_free(&received.output);
		else
			*result = received;
		if (task->on_result)
			status = task->on_result(task->context, ordinal, error);
	}
	stop(worker, &fate);
	return status;
}

/* Starts a worker, and waits until it has started CUDA. On failure no worker is left. */
static int launch(const struct ct_worker_task *task, struct queue *queue, struct worker *worker,
		  struct ct_results *results, struct ct_error *error)
{
	struct greeting greeting;
	int status = start(task, queue, worker, error);

	if (status)
		return status;
	if (!receive(worker, &greeting, sizeof(greeting))) {
		stop(worker, error);
		return EX_TEMPFAIL;
	}
	if (greeting.status) {
		stop(worker, error);
		*error = greeting.error;
	} else if (!queue->is_filled) {
		results->inventory = greeting.inventory;
		fill(queue, task, &results->inventory);
	}
	return greeting.status;
}

int ct_worker_run(const struct ct_worker_task *task, struct ct_results *results,
		  struct ct_error *error)
{
	struct queue queue = { 0 };
	struct worker worker;
	int status;

	signal(SIGCHLD, SIG_DFL);
	while ((status = launch(task, &queue, &worker, results, error)) == 0) {
		status = collect(&worker, &queue, results, error);
		if (status || queue.next == queue.end)
			return status;
	}
	if (!queue.is_filled)
		return status;
	/* CUDA would not start again after a crash. What was done before it still counts. */
	for (; queue.next < queue.end; queue.next++)
		if (!results->gpus[queue.ordinals[queue.next]].has_failed)
			give_up(&results->gpus[queue.ordinals[queue.next]], status, error);
	*error->message = '\0';
	return 0;
}

void ct_results_free(struct ct_results *results)
{
	for (int i = 0; i < results->inventory.count; i++)
		ct_input_free(&results->gpus[i].output);
}

int ct_find_gpus(const struct ct_config *config, struct ct_inventory *inventory,
		 struct ct_error *error)
{
	static struct ct_results results;
	int status = ct_worker_run(&(struct ct_worker_task){ .config = config }, &results, error);

	*inventory = results.inventory;
	return status;
}
