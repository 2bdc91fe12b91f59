/* SPDX-License-Identifier: Apache-2.0 */
/* Plays the streams' work out in virtual time, earliest step first. */
#include "tests/standin/clock.h"
#include "tests/standin/standin.h"

#define START_DELAY_NS 2000 /* from submission until the GPU can begin */
#define TIME_SLICE_NS 2000000

#define OWN_SLICE_NS 100000 /* the turn that this process gets beside another */

static CUstream busy_streams;
static uint64_t readings_in_a_row;

static struct work *head(CUstream stream)
{
	return &stream->queue[stream->first];
}

static uint64_t end_of_block(const struct work *load, uint64_t time_ns)
{
	uint64_t blocks = (CT_MAX(time_ns, load->start_ns) - load->start_ns) / load->block_ns + 1;

	return CT_MIN(load->start_ns + blocks * load->block_ns, load->end_ns);
}

/* Host functions always share one queue. */
static bool is_behind_other_stream(CUstream stream, const struct work *work)
{
	if (!work->channel ||
	    (work->channel != HOST_CHANNEL && !stream->context->gpu->has_one_connection))
		return false;
	for (CUstream other = busy_streams; other; other = other->next_busy) {
		for (size_t i = 0; i < other->count && other != stream; i++) {
			const struct work *it = &other->queue[(other->first + i) % QUEUE_LENGTH];

			if (it->number < work->number && it->channel == work->channel && !it->begun)
				return true;
		}
	}
	return false;
}

/* Beside another process, the compute queue is served for a moment after each time slice. */
static uint64_t next_turn_ns(const struct gpu *gpu, const struct work *work, uint64_t ready_ns)
{
	uint64_t phase_ns = ready_ns % (TIME_SLICE_NS + OWN_SLICE_NS);

	if (!gpu->has_other_process || work->channel != COMPUTE_CHANNEL ||
	    phase_ns >= TIME_SLICE_NS)
		return ready_ns;
	return ready_ns - phase_ns + TIME_SLICE_NS;
}

/* When the stream's first work begins, or ends if it has begun. */
static uint64_t next_step_ns(CUstream stream)
{
	const struct gpu *gpu = stream->context->gpu;
	struct work *work = head(stream);
	uint64_t ready_ns;

	if (work->begun)
		return work->end_ns;
	if (is_behind_other_stream(stream, work)) {
		work->was_behind = true;
		return UINT64_MAX;
	}
	if (work->was_behind)
		work->ready_ns = CT_MAX(work->ready_ns, standin_now_ns);
	work->was_behind = false;
	ready_ns = next_turn_ns(gpu, work, CT_MAX(work->ready_ns, stream->free_ns));
	if (work->kind == WAIT)
		return work->event->completed < work->records
			       ? UINT64_MAX
			       : CT_MAX(ready_ns, work->event->time_ns);
	if (work->kind == EVENT || work->kind == HOST_FUNCTION)
		return ready_ns;
	if (work->kind == CE_WORK)
		return CT_MAX(ready_ns, gpu->ce_free_ns[work->is_upload]);
	/* The next kernel of a load lets in what has been waiting, and then waits for it. */
	if (!gpu->load && work->kind == LOAD)
		return CT_MAX(ready_ns, CT_MAX(gpu->sms_free_ns + 1, gpu->copy_end_ns));
	if (!gpu->load)
		return CT_MAX(ready_ns, gpu->sms_free_ns);
	if (work->kind == URGENT_SM_WORK && end_of_block(gpu->load, ready_ns) < gpu->load->end_ns)
		return end_of_block(gpu->load, ready_ns);
	return UINT64_MAX;
}

static void begin(CUstream stream, uint64_t time_ns)
{
	struct gpu *gpu = stream->context->gpu;
	struct work *work = head(stream);

	work->begun = true;
	work->start_ns = time_ns;
	work->end_ns = time_ns + work->duration_ns;
	if (work->mailbox)
		work->mailbox->started = 1;
	if (work->kind == LOAD)
		gpu->load = work;
	else if (work->kind == CE_WORK)
		gpu->ce_free_ns[work->is_upload] = work->end_ns;
	else if (work->kind == SM_WORK || work->kind == URGENT_SM_WORK)
		gpu->copy_end_ns = work->end_ns;
}

static void finish(CUstream stream)
{
	struct gpu *gpu = stream->context->gpu;
	const struct work *work = head(stream);
	CUstream *link = &busy_streams;

	if (work->kind == GATE) {
		work->mailbox->timed_out = !work->mailbox->release;
		work->mailbox->longest_gap_ns = gpu->time_sliced ? TIME_SLICE_NS : 1024;
	} else if (work->kind == LOAD) {
		gpu->load = NULL;
		gpu->sms_free_ns = work->end_ns;
	} else if (work->kind == EVENT) {
		work->event->completed++;
		work->event->time_ns = work->end_ns;
	} else if (work->kind == HOST_FUNCTION) {
		/* Under the driver's lock, so that one which calls the driver hangs. */
		work->function(work->argument);
	}
	stream->free_ns = work->end_ns;
	stream->first = (stream->first + 1) % QUEUE_LENGTH;
	if (--stream->count)
		return;
	while (*link != stream)
		link = &(*link)->next_busy;
	*link = stream->next_busy;
}

/* The host wrote a release since it last called, so no later than now. */
static void notice_release(struct work *work)
{
	uint64_t now_ns = CT_MAX(standin_now_ns, work->start_ns);

	if (work->begun && work->mailbox && work->mailbox->release)
		work->end_ns = CT_MIN(work->end_ns, now_ns);
}

/* Takes the earliest step, unless it lies after `limit_ns`. */
static bool step(uint64_t limit_ns)
{
	uint64_t earliest_ns = UINT64_MAX;
	CUstream earliest = NULL;

	for (CUstream stream = busy_streams; stream; stream = stream->next_busy) {
		notice_release(head(stream));
		if (next_step_ns(stream) < earliest_ns) {
			earliest_ns = next_step_ns(stream);
			earliest = stream;
		}
	}
	if (!earliest || earliest_ns > limit_ns)
		return false;
	if (earliest_ns > standin_now_ns)
		standin_now_ns = earliest_ns;
	if (head(earliest)->begun)
		finish(earliest);
	else
		begin(earliest, earliest_ns);
	return true;
}

static void pass_ns(uint64_t duration_ns)
{
	uint64_t until_ns = standin_now_ns + duration_ns;

	while (step(until_ns))
		continue;
	standin_now_ns = until_ns;
}

/* A loop that does nothing but read the clock is waiting, so its steps may grow. */
static void tick(void)
{
	if (!can_lock_driver()) {
		standin_now_ns += 20;
		return;
	}
	LOCK();
	pass_ns(20 + readings_in_a_row++ / 4 * 100);
}

void start_clock(void)
{
	standin_tick = tick;
}

void spend_ns(double host_ns)
{
	readings_in_a_row = 0;
	pass_ns((uint64_t)host_ns);
}

/* A timing event goes by the queue that its stream used last. */
static enum channel channel_of(CUstream stream, const struct work *work)
{
	switch (work->kind) {
	case CE_WORK:
		return work->is_upload ? UPLOAD_CHANNEL : DOWNLOAD_CHANNEL;
	case EVENT:
		if (!work->event->is_timed)
			return NO_CHANNEL;
		return stream->last_channel ? stream->last_channel : COMPUTE_CHANNEL;
	case HOST_FUNCTION:
	case WAIT:
		return work->channel;
	default:
		return COMPUTE_CHANNEL;
	}
}

void enqueue(CUstream stream, struct work work)
{
	static uint64_t submissions;

	if (stream->capture)
		return;
	while (stream->count == QUEUE_LENGTH)
		step(UINT64_MAX);
	if (stream->count == 0) {
		stream->next_busy = busy_streams;
		busy_streams = stream;
	}
	work.number = submissions++;
	work.channel = channel_of(stream, &work);
	if (work.channel && work.channel != HOST_CHANNEL)
		stream->last_channel = work.channel;
	work.ready_ns = standin_now_ns + START_DELAY_NS;
	stream->queue[(stream->first + stream->count++) % QUEUE_LENGTH] = work;
}

void wait_for_stream(CUstream stream)
{
	while (stream->count)
		step(UINT64_MAX);
}

void wait_for_event(CUevent event)
{
	while (event->completed < event->records)
		step(UINT64_MAX);
}

void wait_for_context(CUcontext context)
{
	CUstream stream = busy_streams;

	while (stream) {
		if (stream->context == context) {
			wait_for_stream(stream);
			stream = busy_streams;
		} else {
			stream = stream->next_busy;
		}
	}
}
