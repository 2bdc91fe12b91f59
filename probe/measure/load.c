/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/load.h"

/* How long to wait for a load that does not get to fill the GPU, such as beside another job. */
#define START_LIMIT_US 50000

static void clear_mailbox(struct ct_mailbox *mailbox)
{
	mailbox->started = 0;
	mailbox->release = 0;
	mailbox->timed_out = 0;
	mailbox->longest_gap_ns = 0;
}

void ct_load_start(struct ct_rig *rig, uint64_t block_us, uint64_t waves, unsigned kernels)
{
	struct ct_load_arguments load = {
		.mailbox = rig->mailbox,
		.scratch = rig->scratch,
		.block_ns = 1000 * block_us,
		.resident_blocks = CT_LOAD_BLOCKS_PER_SM * rig->sms,
		.round = ++rig->load_round,
	};
	double limit_us = ct_now_us() + START_LIMIT_US;

	clear_mailbox(rig->mailbox);
	ct_rig_call(rig, cuEventRecord, rig->start, rig->load_stream);
	for (unsigned i = 0; i < kernels; i++)
		ct_rig_launch(rig, CT_LOAD, (unsigned)waves * load.resident_blocks,
			      rig->load_stream, &load);
	ct_rig_call(rig, cuEventRecord, rig->stop, rig->load_stream);
	while (!rig->failure && !rig->mailbox->started && ct_now_us() < limit_us)
		;
}

void ct_load_stop(struct ct_rig *rig)
{
	rig->mailbox->release = 1;
	ct_load_finish_us(rig);
}

double ct_load_finish_us(struct ct_rig *rig)
{
	float elapsed_ms = 0;

	ct_rig_call(rig, cuStreamSynchronize, rig->load_stream);
	ct_rig_call(rig, cuStreamSynchronize, rig->stream);
	ct_rig_call(rig, cuEventElapsedTime, &elapsed_ms, rig->start, rig->stop);
	return 1e3 * elapsed_ms;
}

void ct_gate_close(struct ct_rig *rig, uint64_t limit_us)
{
	clear_mailbox(rig->mailbox);
	ct_rig_launch(rig, CT_GATE, 1, rig->stream,
		      &(struct ct_gate_arguments){ rig->mailbox, 1000 * limit_us });
}
