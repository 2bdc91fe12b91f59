/* SPDX-License-Identifier: Apache-2.0 */
// A faulting kernel spoils its whole process, so cases run in a worker that is replaced after a
// failure. The parent never touches CUDA.
#include "tests/gpu/harness.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>

constexpr unsigned case_limit_s = 20;
constexpr size_t most_reports = 4; // of one case

struct Case {
	const char *name;
	void (*run)(Random &random);
	bool fresh;
};

// Shared with the workers.
static struct Progress {
	size_t passed, failed, skipped;

	size_t done() const
	{
		return passed + failed + skipped;
	}
} * progress;

static std::string labels;
static std::vector<std::string> reports;

static std::vector<Case> &cases()
{
	static std::vector<Case> list;

	return list;
}

bool list_case(const char *name, void (*run)(Random &random), bool fresh)
{
	cases().push_back({ name, run, fresh });
	return true;
}

void expect(bool holds, const char *condition, const char *file, int line)
{
	if (!holds)
		throw std::runtime_error(format("%s:%d: expected %s", file, line, condition));
}

void variant(const std::string &label, const std::function<void()> &part)
{
	size_t outer_length = labels.size();

	labels += label + ": ";
	try {
		part();
	} catch (const std::exception &error) {
		reports.push_back(labels + error.what());
		cudaGetLastError();
	}
	labels.resize(outer_length);
}

void for_each_strategy(const std::function<void(copytune_strategy)> &part)
{
	for (copytune_strategy strategy : all_strategies) {
		variant(copytune_strategy_name(strategy), [&] {
			force_strategy(strategy);
			part(strategy);
		});
	}
}

void for_each_direct_route(const std::function<void(Route)> &part)
{
	for (Route route : direct_routes)
		variant(route.name(), [&] { part(route); });
}

static void run_case(const Case &test)
{
	std::seed_seq seed(test.name, test.name + strlen(test.name));
	Random random(seed);
	auto start = std::chrono::steady_clock::now();

	labels.clear();
	try {
		variant(test.name, [&] {
			test.run(random);
			CHECK(cudaDeviceSynchronize());
		});
	} catch (const Skip &skip) {
		if (reports.empty()) {
			printf("skip %s: %s\n", test.name, skip.reason);
			progress->skipped++;
			return;
		}
	}

	std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

	printf("%s %s (%.2f s)\n", reports.empty() ? "ok  " : "FAIL", test.name, elapsed.count());
	for (size_t i = 0; i < std::min(reports.size(), most_reports); i++)
		printf("     %s\n", reports[i].c_str());
	if (reports.size() > most_reports)
		printf("     and %zu more\n", reports.size() - most_reports);
	++(reports.empty() ? progress->passed : progress->failed);
}

static int work(const std::vector<std::string> &)
{
	do {
		if (cases().size() > 1)
			alarm(case_limit_s);
		run_case(cases()[progress->done()]);
	} while (reports.empty() && progress->done() < cases().size() &&
		 !cases()[progress->done()].fresh);
	return 0;
}

static int supervise(int argc, char **argv)
{
	while (progress->done() < cases().size()) {
		pid_t worker;
		int status;

		fflush(stdout);
		worker = fork();
		if (worker == 0)
			_exit(run_on_gpu(work, argc, argv));
		if (worker < 0 || waitpid(worker, &status, 0) < 0) {
			perror("cannot run a worker");
			return EX_OSERR;
		}
		if (WIFSIGNALED(status)) {
			printf("FAIL %s: %s\n", cases()[progress->done()].name,
			       strsignal(WTERMSIG(status)));
			progress->failed++;
		} else if (status) {
			return WEXITSTATUS(status);
		}
	}
	return 0;
}

int main(int argc, char **argv)
{
	const std::vector<std::string> names(argv + 1, argv + argc);
	std::vector<Case> &list = cases();
	void *shared = mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	auto is_left_out = [&](const Case &test) { return !is_selected(test.name, names); };

	list.erase(std::remove_if(list.begin(), list.end(), is_left_out), list.end());
	std::stable_partition(list.begin(), list.end(), [](Case test) { return !test.fresh; });
	if (list.empty()) {
		fprintf(stderr, "usage: copy-tests [PART-OF-A-CASE'S-NAME]...\n");
		return EX_USAGE;
	}
	if (shared == MAP_FAILED) {
		perror("cannot share memory with a worker");
		return EX_OSERR;
	}
	progress = static_cast<Progress *>(shared);

	// A lone case runs here and with no time limit, for a debugger or a sanitizer.
	if (int status = list.size() == 1 ? run_on_gpu(work, argc, argv) : supervise(argc, argv))
		return status;
	printf("%zu passed, %zu failed, %zu skipped\n", progress->passed, progress->failed,
	       progress->skipped);
	return progress->failed ? 1 : 0;
}
