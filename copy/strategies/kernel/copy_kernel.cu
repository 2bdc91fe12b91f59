/* SPDX-License-Identifier: Apache-2.0 */
/* The copy kernel's entry points. table.h describes their input. */
#include "copy/strategies/kernel/entries.cuh"
#include "copy/strategies/kernel/rows.cuh"

namespace
{

template <typename head_type, unsigned bytes> struct table {
	head_type head;
	uint32_t rest[(bytes - sizeof(head_type)) / sizeof(uint32_t)];
};

/*
 * The constant cache serves a warp one address at a time. Hiding from the compiler that an address
 * is a parameter's makes it use ordinary loads, which serve all the lanes at once. The smallest
 * table is a few cache lines, and is left alone.
 */
template <unsigned bytes> __device__ const uint32_t *for_loads(const void *parameter)
{
	if (bytes > 128)
		asm("" : "+l"(parameter));
	return (const uint32_t *)parameter;
}

} // namespace

#define KERNEL extern "C" __global__ void __launch_bounds__(CT_COPY_THREADS, CT_BLOCKS_PER_SM)

KERNEL ct_copy_fetched(const __grid_constant__ ct_fetched_table table)
{
	copy_entries(table.head, table.columns);
}

#define FOR_ENTRIES(bytes)                                                                         \
	KERNEL ct_copy_##bytes(const __grid_constant__ table<ct_table_head, bytes> table)          \
	{                                                                                          \
		copy_entries(table.head, for_loads<bytes>(table.rest));                            \
	}

#define FOR_ROWS(bytes)                                                                            \
	KERNEL ct_rows_##bytes(const __grid_constant__ table<ct_rows_head, bytes> table)           \
	{                                                                                          \
		copy_rows(table.head, for_loads<bytes>(&table));                                   \
	}

CT_SMALL_TABLES(FOR_ENTRIES)
CT_SMALL_ROW_TABLES(FOR_ROWS)
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
CT_LARGE_TABLES(FOR_ENTRIES)
CT_LARGE_ROW_TABLES(FOR_ROWS)
#endif
