/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/stats/nvtx.h"

#include "policy/strategies.h"

/* The header is all that NVTX needs. It comes with the toolkit, which a build may lack. */
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

#define MARK(value, name, ...) [value] = "copytune " #name,
static const char *const marks[CT_STRATEGY_END] = { CT_STRATEGY_ROWS(MARK) };

void ct_nvtx_begin(int strategy)
{
	nvtxRangePushA(marks[strategy]);
}

void ct_nvtx_end(void)
{
	nvtxRangePop();
}
#else
void ct_nvtx_begin(int strategy)
{
	(void)strategy;
}

void ct_nvtx_end(void)
{
}
#endif
