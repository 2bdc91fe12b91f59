/* SPDX-License-Identifier: Apache-2.0 */
// What real programs run beside their copies.
#pragma once

#include <functional>

#include "tests/gpu/client.hpp"

struct Neighbour {
	std::string name;
	std::function<void(cudaStream_t)> enqueue; // one unit of its work
	bool is_product = false;
	bool shares_stream = false; // with the copies
};

// A bf16 product of two square matrices. Throws where cuBLAS is not installed.
Neighbour product(int size);

// The products, if there is cuBLAS; a memory-bound kernel; and transfers each way.
std::vector<Neighbour> all_neighbours();
