/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/gpu/observe.hpp"

#include "tests/gpu/harness.hpp"
#include "tests/gpu/kernels.hpp"

static volatile int *flag_in(const Memory &memory)
{
	return reinterpret_cast<int *>(memory.get());
}

bool is_pending(cudaStream_t stream)
{
	cudaError_t status = cudaStreamQuery(stream);

	if (status != cudaErrorNotReady)
		CHECK(status);
	return status == cudaErrorNotReady;
}

Graph::Graph(cudaStream_t stream, const std::function<int()> &enqueue)
{
	cudaGraph_t captured;

	// The strictest mode: any call that is unsafe under capture spoils it.
	CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	status = enqueue();

	cudaError_t ended = cudaStreamEndCapture(stream, &captured);

	if (ended == cudaSuccess)
		graph.reset(captured, cudaGraphDestroy);
	else if (status)
		cudaGetLastError();
	else
		CHECK(ended);
}

size_t Graph::count(cudaGraphNodeType type) const
{
	size_t total = 0, matches = 0;

	if (graph)
		CHECK(cudaGraphGetNodes(graph.get(), nullptr, &total));

	std::vector<cudaGraphNode_t> nodes(total);

	if (total)
		CHECK(cudaGraphGetNodes(graph.get(), nodes.data(), &total));
	for (cudaGraphNode_t node : nodes) {
		cudaGraphNodeType found;

		CHECK(cudaGraphNodeGetType(node, &found));
		matches += found == type;
	}
	return matches;
}

void Graph::launch_and_wait(cudaStream_t stream)
{
	if (!executable) {
		cudaGraphExec_t instance;

		CHECK(cudaGraphInstantiate(&instance, graph.get()));
		executable.reset(instance, cudaGraphExecDestroy);
	}
	CHECK(cudaGraphLaunch(executable.get(), stream));
	CHECK(cudaStreamSynchronize(stream));
}

void Graph::update(const Graph &other)
{
	cudaGraphExecUpdateResultInfo result;

	CHECK(cudaGraphExecUpdate(executable.get(), other.graph.get(), &result));
}

bool goes_to_kernel(const Batch &batch, const copytune_options *options)
{
	Stream stream;
	Graph graph(stream, [&] {
		return copytune_memcpy_batch_async_ex(batch.dsts.data(), batch.srcs.data(),
						      batch.sizes.data(), batch.sizes.size(),
						      stream, options);
	});
	bool has_kernel = graph.count(cudaGraphNodeTypeKernel) > 0;

	CHECK(graph.status);
	EXPECT(has_kernel != (graph.count(cudaGraphNodeTypeMemcpy) > 0));
	return has_kernel;
}

Gate::Gate(cudaStream_t held) : stream(held)
{
	*flag_in(open) = 0;
	CHECK(launch_gate(flag_in(open), 1000000, stream));
}

Gate::~Gate()
{
	*flag_in(open) = 1;
	cudaStreamSynchronize(stream);
}

bool Gate::is_holding() const
{
	return is_pending(stream);
}

Load::Load(unsigned waves, unsigned block_us)
{
	*flag_in(started) = 0;
	CHECK(launch_load(waves, block_us, flag_in(started), stream));
	while (!*flag_in(started) && is_running()) {
	}
}

Load::~Load()
{
	cudaStreamSynchronize(stream);
}

bool Load::is_running() const
{
	return is_pending(stream);
}
