/* SPDX-License-Identifier: Apache-2.0 */
/* For estimates.py: prints the trace of the `copytune run` that it is part of, as it stands now. */
#include <stdlib.h>

#include "copy/stats/shared.h"
#include "copy/stats/trace.h"

int main(void)
{
	struct ct_shared *runs[CT_MAX_RUNS];
	struct ct_trace trace = { 0 };
	struct ct_error error;
	int status = 0;

	if (ct_shared_attach(runs, false))
		status = ct_trace_from_counters(&runs[0]->counters, 0, &trace, &error);
	ct_trace_print(stdout, &trace);
	free(trace.rows);
	return status;
}
