/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/start.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/text.h"
#include "copy/driver/driver.h"
#include "copy/stats/trace.h"

struct ct_environment ct_environment;

static bool has_driver;

static void start_once(void)
{
	const char *kernel = secure_getenv("COPYTUNE_KERNEL");
	const char *failure = ct_driver_load();

	has_driver = !failure;
	if (failure) {
		ct_log("no usable CUDA driver: %s", failure);
		return;
	}
	ct_environment.strategies = ct_strategies_switched_on();
	ct_environment.always_kernel = kernel && ct_name_is(kernel, "always");
	ct_environment.tunes_pinning = ct_environment_switch("COPYTUNE_PINNING", true);
	ct_environment.tunes_memcpy = ct_environment_switch("COPYTUNE_MEMCPY", true);
	ct_environment.only_observes = ct_environment_switch(CT_OBSERVE_VARIABLE, false);
	ct_environment.logs = ct_environment_switch("COPYTUNE_LOG", false);
	ct_counters_start();
}

bool ct_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_once);
	return has_driver;
}
