/* SPDX-License-Identifier: Apache-2.0 */
// Seeing from outside what a call did.
#pragma once

#include <functional>

#include "tests/gpu/client.hpp"

// What `enqueue` puts on `stream`, captured. The driver's copies are never kernel nodes.
class Graph
{
      public:
	Graph(cudaStream_t stream, const std::function<int()> &enqueue);

	size_t count(cudaGraphNodeType type) const;
	void launch_and_wait(cudaStream_t stream);

	// Makes what was launched before do the work of `other`.
	void update(const Graph &other);

	int status; // of `enqueue`

      private:
	std::shared_ptr<CUgraph_st> graph;
	std::shared_ptr<CUgraphExec_st> executable;
};

// Whether libcopytune-cuda gives the whole batch to its kernel, or none of it. Throws otherwise.
bool goes_to_kernel(const Batch &batch, const copytune_options *options = nullptr);

// Holds a stream back for as long as it lives, or for a second.
class Gate
{
      public:
	explicit Gate(cudaStream_t stream);
	~Gate();

	bool is_holding() const;

      private:
	const cudaStream_t stream;
	const Memory open = allocate(Kind::pinned, sizeof(int));
};

// Compute that is filling the GPU by the time the constructor returns.
class Load
{
      public:
	Load(unsigned waves, unsigned block_us);
	~Load();

	bool is_running() const;

      private:
	const Stream stream;
	const Memory started = allocate(Kind::pinned, sizeof(int));
};

bool is_pending(cudaStream_t stream);
