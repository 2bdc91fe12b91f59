/* SPDX-License-Identifier: Apache-2.0 */
// A client of libcopytune alone: it passes the policy's flags to cudaMemcpyBatchAsync itself.
#include <algorithm>

#include "tests/gpu/trial.hpp"

static void copy(size_t count, size_t bytes)
{
	Random random;
	Trial trial(d2d, std::vector<Shape>(count, { bytes, 0, 0 }), random);
	Batch batch = trial.batch();
	Stream stream;
	unsigned flags = copytune_flags(0, batch.sizes.data(), count);

	CHECK(runtime_batch(batch, flags, stream));
	CHECK(cudaStreamSynchronize(stream));
	trial.check();
	printf("%zu x %zu bytes: flags %u, copied\n", count, bytes, flags);
}

static int run_client(const std::vector<std::string> &)
{
	size_t threshold = copytune_threshold(0);
	size_t edge_bytes = std::clamp<size_t>(threshold, 1, 64 * MiB);
	const char *reason = copytune_reason(0);

	printf("threshold: %zu\nsource: %s\n", threshold,
	       copytune_source_name(copytune_threshold_source(0)));
	if (reason)
		printf("reason: %s\n", reason);
	copy(1, edge_bytes);
	copy(1, edge_bytes + 1);
	copy(64, 256 * KiB);
	return 0;
}

int main(int argc, char **argv)
{
	return run_on_gpu(run_client, argc, argv);
}
