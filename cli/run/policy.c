/* SPDX-License-Identifier: Apache-2.0 */
/* Seeing to it that the program has a policy. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/format.h"
#include "cli/run/run.h"
#include "cli/worker.h"
#include "copy/driver/driver.h"
#include "policy/store/store.h"

/* Nothing is to be measured if a policy has this CUDA version, or is not ours to replace. */
static bool settles_it(const char *path)
{
	struct ct_policy policy;
	struct ct_error unused;
	int status = ct_policy_read(path, &policy, &unused);
	bool settled = status == EX_DATAERR || policy.configured.is_disabled;

	for (size_t i = 0; i < policy.entry_count; i++)
		settled |= policy.entries[i].origin.gpu.cuda == ct_cuda.version;
	ct_policy_free(&policy);
	return settled;
}

static bool has_gpu(void)
{
	static struct ct_inventory inventory;
	struct ct_config config;
	struct ct_error unused;

	/* A fault leaves the defaults, and the probe names it. */
	ct_config_read(NULL, &config, &unused);
	ct_find_gpus(&config, &inventory, &unused);
	ct_config_free(&config);
	return inventory.count > 0;
}

/* Standard input and output are the program's. */
static void probe(bool is_quiet)
{
	pid_t child = fork();

	if (child == 0) {
		int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

		for (int fd = 0; fd < (is_quiet ? 3 : 2); fd++)
			dup2(nothing, fd);
		execl("/proc/self/exe", "copytune", "probe", "--if-stale", NULL);
		_exit(EX_OSERR);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
}

static bool measure(bool is_quiet)
{
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	bool found = has_gpu();

	if (found && !is_quiet)
		ct_notice("no policy applies under CUDA %s, so the GPUs that are free are probed "
			  "first",
			  ct_cuda_text(ct_cuda.version).text);
	if (found)
		probe(is_quiet);
	signal(SIGCHLD, inherited);
	return found;
}

/* CUDA is started only where there is no policy, since that would slow every run. */
bool ct_run_provide_policy(bool is_quiet)
{
	struct ct_path in_force, writable;

	if (ct_driver_load())
		return false;
	if (ct_locate_policy(&in_force) && settles_it(in_force.text))
		return true;
	ct_store_default_path(&writable);
	if (!settles_it(writable.text) && !measure(is_quiet))
		return false;
	/* The host's policy, which lacks this driver, would hide the user's. */
	ct_locate_policy(&in_force);
	if (strcmp(in_force.text, writable.text) != 0 && settles_it(writable.text))
		setenv("COPYTUNE_POLICY", writable.text, 1);
	return true;
}
