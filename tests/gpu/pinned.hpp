/* SPDX-License-Identifier: Apache-2.0 */
// Declaring the cases of observe-pinned. A case prints what it sees and asserts little, since
// compare_pinned.py compares its lines with those that the driver's own memory gives.
#pragma once

#include <functional>

#include "tests/gpu/client.hpp"

enum class Side {
	reference, // the driver makes every allocation
	linked,    // copytune is only linked
	preloaded  // under `copytune run`
};
extern Side side;

// A pair of calls that allocate and free pinned memory.
struct Way {
	const char *name;
	int (*allocate_call)(void **memory, size_t bytes, unsigned flags);
	int (*free)(void *memory);

	// Throws if it fails. Counts whether copytune made the memory, and with huge pages.
	unsigned char *allocate(size_t bytes, unsigned flags = 0) const;

	// Prints a line.
	void see(const std::string &observation) const;

	// Likewise, for what only the preloaded library can make equal to the driver's.
	void see_if_preloaded(const std::string &observation) const;
};

// The runtime's, the driver's two, and last the library's.
extern std::vector<Way> ways;

// Cases run in the order of their stages.
enum class Stage {
	any,
	ends_contexts,
	last
};

#define OBSERVE(name, stage)                                                                       \
	static void name();                                                                        \
	static const bool name##_is_listed = list_observer(#name, name, Stage::stage);             \
	static void name()

#define OBSERVE_EACH_WAY(name)                                                                     \
	static void name(const Way &way);                                                          \
	static const bool name##_is_listed = list_observer(                                        \
		#name, [] { for_each_way(name); }, Stage::any);                                    \
	static void name(const Way &way)

bool list_observer(const char *name, void (*run)(), Stage stage);

// If `part` throws, it prints a line that fails the case, and goes on.
void for_each_way(const std::function<void(const Way &)> &part);

// It runs after the CUDA runtime's own handlers, as a global object's destructor can.
void at_end_of_exit(const std::function<void()> &work);

// A field of a file in /proc that is given in kB, such as "VmSize:" of "/proc/self/status".
size_t proc_bytes(const char *path, const std::string &field);

// All the shared memory that the process has resident, which pinned allocations are.
size_t shared_bytes();

// 0 if the range is not mapped.
size_t resident_bytes(const void *start, size_t bytes);

// A CUmemorytype, or 0 for memory that CUDA does not know.
unsigned memory_type(const void *pointer);

bool is_all(const unsigned char *start, size_t bytes, unsigned char value);

// Whether kernels of the current context write the memory, and read it, rightly.
std::string use_in_kernels(unsigned char *memory, size_t bytes);

CUcontext current_context();
