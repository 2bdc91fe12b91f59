/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/gpu/policy.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "tests/gpu/client.hpp"

static std::string uuid_of_device()
{
	std::string text = "GPU";
	CUuuid uuid;

	CHECK(DRIVER(cuDeviceGetUuid)(&uuid, 0));
	for (int i = 0; i < 16; i++)
		text += format(i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x",
			       uuid.bytes[i] & 0xff);
	return text;
}

static std::string everywhere(const char *word)
{
	std::string text;

	for (const char *route : { "d2d", "h2d", "d2h", "pageable-h2d", "pageable-d2h" }) {
		text += format("      %s:\n", route);
		for (const char *goal : { "latency", "throughput", "busy" })
			text += format("        %s: {1: %s}\n", goal, word);
	}
	return text;
}

// A strategy with times displaces a loop that has none.
static std::string strided_by(copytune_strategy strategy)
{
	std::string text;

	for (const char *key : { "strided", "host_strided" }) {
		text += format("    %s:\n", key);
		for (Route route : direct_routes)
			text += format("      %s: {%s: \"1B 1\"}\n", route.name(),
				       copytune_strategy_name(strategy));
	}
	return strategy == COPYTUNE_STRATEGY_KERNEL ? text : "";
}

// The file lives in memory, so a test that crashes leaves nothing behind.
static int reload_from(const std::string &text)
{
	int file = memfd_create("policy", 0), status;

	if (file < 0 || write(file, text.data(), text.size()) != ssize_t(text.size()))
		throw std::runtime_error("cannot write a policy");
	unsetenv("COPYTUNE_THRESHOLD");
	setenv("COPYTUNE_POLICY", format("/proc/self/fd/%d", file).c_str(), 1);
	status = copytune_reload();
	close(file);
	return status;
}

void force_strategy_unloaded(copytune_strategy strategy)
{
	const char *name = copytune_strategy_name(strategy);
	bool overlap = strategy == COPYTUNE_STRATEGY_OVERLAP;
	bool is_flag = overlap || strategy == COPYTUNE_STRATEGY_BATCH;

	use_policy(format("    threshold: %s\n", overlap ? "always" : "never") + "    best:\n" +
		   everywhere(is_flag ? "flag" : name) + "    flag:\n" +
		   everywhere(overlap ? "overlap" : "batch") + strided_by(strategy));
	if (strategy != COPYTUNE_STRATEGY_STAGED &&
	    copytune_choose(0, COPYTUNE_ROUTE_D2D, COPYTUNE_GOAL_DEFAULT, 2, 1, 0) != strategy)
		throw std::runtime_error(format("the policy does not force %s", name));
}

void force_strategy(copytune_strategy strategy)
{
	force_strategy_unloaded(strategy);
	if (strategy == COPYTUNE_STRATEGY_KERNEL)
		CHECK(copytune_load_kernel(nullptr));
}

void force_staging(const std::string &row, copytune_strategy link)
{
	use_policy("    preferred:\n" + everywhere("staged") + "    best:\n" +
		   everywhere(copytune_strategy_name(link)) + strided_by(link) +
		   format("    staging: {pageable-h2d: \"%s\", pageable-d2h: \"%s\"}\n",
			  row.c_str(), row.c_str()));
	if (link == COPYTUNE_STRATEGY_KERNEL)
		CHECK(copytune_load_kernel(nullptr));
}

void use_policy(const std::string &entry)
{
	int cuda;

	CHECK(cudaDriverGetVersion(&cuda));
	reload_from(format("gpus:\n  - uuid: %s\n    cuda: \"%d.%d\"\n", uuid_of_device().c_str(),
			   cuda / 1000, cuda % 1000 / 10) +
		    entry);
	if (const char *reason = copytune_reason(0))
		throw std::runtime_error(format("the policy is refused: %s", reason));
}

void remove_policy()
{
	if (reload_from("") == 0)
		throw std::runtime_error("an empty policy was accepted");
}
