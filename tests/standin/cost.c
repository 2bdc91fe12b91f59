/* SPDX-License-Identifier: Apache-2.0 */
/* What copies cost: roughly what an H100 charges. A rate in GB/s is also bytes a nanosecond. */
#include <sys/resource.h>

#include "tests/standin/clock.h"
#include "tests/standin/standin.h"

#define CALL_NS 2000.0
#define WORK_NS 1000.0
#define ROW_NS 1.5 /* of a 2D copy */
#define STAGED_ROW_NS 20.0
#define CE_GB_S 94.0
#define LINK_BLOCKS 6.0 /* that fill the link */
#define STAGED_GB_S ((double)setting_number("pageable_gb_s", WHOLE_HOST, 12))
#define STAGED_BATCH_TO_HOST_GB_S 3.0
#define CPU_GB_S 10.0
#define STAGING_BYTES (2 * CT_MIB)

/* Seeded, so that a run can be repeated. */
static double with_noise(const struct gpu *gpu, double duration_ns)
{
	static uint64_t draws;
	double draw;

	if (!draws)
		draws = (uint64_t)setting_number("seed", WHOLE_HOST, 1) << 32;
	draw = (double)(ct_pattern_word(draws++) >> 25 & 0x7f) / 0x7f;
	return duration_ns * (1 + gpu->noise * draw);
}

static void charge(CUstream stream, double host_ns, enum work_kind kind,
		   const struct traffic *traffic, double device_ns)
{
	const struct gpu *gpu = stream->context->gpu;

	spend_ns(with_noise(gpu, host_ns));
	enqueue(stream, (struct work){ .kind = kind,
				       .is_upload = traffic->src != DEVICE,
				       .duration_ns = (uint64_t)with_noise(gpu, device_ns) });
}

static bool is_on_device(const struct traffic *traffic)
{
	return traffic->dst == DEVICE && traffic->src == DEVICE;
}

static bool is_staged(const struct traffic *traffic)
{
	return traffic->dst == PAGEABLE || traffic->src == PAGEABLE;
}

/* The SMs start later than a copy engine by as much as makes the two meet at the crossover. */
static double sm_ns(const struct gpu *gpu, const struct traffic *traffic)
{
	return WORK_NS + gpu->crossover_bytes * (1 / CE_GB_S - 1 / gpu->sm_gb_s) +
	       (double)traffic->bytes / (is_on_device(traffic) ? gpu->sm_gb_s : gpu->link_gb_s);
}

static double ce_ns(const struct gpu *gpu, const struct traffic *traffic, double staged_gb_s)
{
	double rate_gb_s = is_on_device(traffic) ? CE_GB_S : gpu->link_gb_s;

	return WORK_NS + (double)traffic->bytes / (is_staged(traffic) ? staged_gb_s : rate_gb_s);
}

void charge_unmapped(const void *src, size_t bytes)
{
	long byte_ns = setting_number("unmapped_byte_ns", WHOLE_HOST, 0);
	struct rusage before, after;

	if (!byte_ns || kind_of(src) != PAGEABLE)
		return;
	getrusage(RUSAGE_THREAD, &before);
	(void)((const volatile char *)src)[bytes - 1];
	getrusage(RUSAGE_THREAD, &after);
	if (after.ru_minflt > before.ru_minflt)
		spend_ns((double)byte_ns * (double)bytes);
}

static double single_staged_gb_s(const struct traffic *traffic)
{
	if (!standin_has_moved || !is_staged(traffic))
		return STAGED_GB_S;
	standin_has_moved = false;
	return (double)setting_number("moved_gb_s", WHOLE_HOST, (long)STAGED_GB_S);
}

void charge_single(CUstream stream, const struct traffic *traffic)
{
	const struct gpu *gpu = stream->context->gpu;
	double rows_ns =
		(double)(traffic->count - 1) * (is_staged(traffic) ? STAGED_ROW_NS : ROW_NS);
	double staged_gb_s = single_staged_gb_s(traffic);

	if (is_host_to_host(traffic->dst, traffic->src) && !stream->capture) {
		/* The calling thread copies, once the stream's earlier work is done. */
		wait_for_stream(stream);
		spend_ns(with_noise(gpu, CALL_NS + (double)traffic->bytes / CPU_GB_S));
		return;
	}
	if (is_on_device(traffic))
		charge(stream, CALL_NS + 200, SM_WORK, traffic, sm_ns(gpu, traffic) + rows_ns);
	else
		charge(stream, CALL_NS + 200, CE_WORK, traffic,
		       CT_MAX(ce_ns(gpu, traffic, staged_gb_s), rows_ns));
	if (traffic->dst == PAGEABLE || (is_staged(traffic) && traffic->bytes > STAGING_BYTES))
		wait_for_stream(stream);
}

void charge_batch(CUstream stream, const struct traffic *traffic, bool overlap)
{
	const struct gpu *gpu = stream->context->gpu;
	double further = (double)traffic->count - 1;
	double staged_gb_s = traffic->dst == PAGEABLE ? STAGED_BATCH_TO_HOST_GB_S : STAGED_GB_S;

	if (is_on_device(traffic) && !(overlap && gpu->flag_works))
		charge(stream, CALL_NS + 2700 * further, SM_WORK, traffic,
		       sm_ns(gpu, traffic) + 1000 * further);
	else
		charge(stream, CALL_NS + 250 * further, CE_WORK, traffic,
		       ce_ns(gpu, traffic, staged_gb_s) + 300 * further);
}

void charge_copy_kernel(CUstream stream, const struct traffic *traffic, size_t table_bytes,
			bool urgent, unsigned blocks)
{
	double slowdown = is_on_device(traffic) || traffic->bytes < CT_MIB
				  ? 1
				  : CT_MAX(1, LINK_BLOCKS / blocks);

	charge(stream, CALL_NS + 400 + 0.2 * (double)table_bytes + 8 * (double)traffic->count,
	       urgent ? URGENT_SM_WORK : SM_WORK, traffic,
	       1.01 * slowdown * sm_ns(stream->context->gpu, traffic));
}

void charge_launch(CUstream stream, struct work work)
{
	spend_ns(CALL_NS);
	enqueue(stream, work);
}
