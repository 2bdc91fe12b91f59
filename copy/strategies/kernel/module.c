/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/strategies/kernel/module.h"

#include <pthread.h>

#include "base/error.h"
#include "copy/driver/driver.h"
#include "copy/strategies/kernel/table.h"

/* Generated from copy_kernel.cu; empty in a build without nvcc. */
extern const unsigned char ct_copy_kernel_image[];
extern const size_t ct_copy_kernel_image_bytes;

CUresult ct_module_function(CUmodule module, const char *name, CUfunction *function)
{
	CUresult result = ct_cuda.cuModuleGetFunction(function, module, name);

	return result || !ct_cuda.cuFuncLoad ? result : ct_cuda.cuFuncLoad(*function);
}

struct variant {
	const char *name; /* NULL after the last */
	size_t table_bytes;
};

static CUresult load_variants(CUmodule code, const struct variant *variant,
			      struct ct_kernels *kernels)
{
	CUresult result = CUDA_SUCCESS;

	for (kernels->count = 0; variant->name && result == CUDA_SUCCESS; variant++) {
		kernels->by_size[kernels->count].table_bytes = variant->table_bytes;
		result = ct_module_function(code, variant->name,
					    &kernels->by_size[kernels->count].function);
		kernels->count += result == CUDA_SUCCESS;
	}
	/* An older toolkit leaves out the large tables. */
	return result == CUDA_ERROR_NOT_FOUND && kernels->count ? CUDA_SUCCESS : result;
}

static CUresult load_kernels(struct ct_module *module)
{
#define FOR_ENTRIES(bytes) { "ct_copy_" #bytes, bytes },
#define FOR_ROWS(bytes) { "ct_rows_" #bytes, bytes },
	static const struct variant for_entries[CT_MAX_TABLE_SIZES + 1] = { CT_SMALL_TABLES(
		FOR_ENTRIES) CT_LARGE_TABLES(FOR_ENTRIES) };
	static const struct variant for_rows[CT_MAX_TABLE_SIZES + 1] = { CT_SMALL_ROW_TABLES(
		FOR_ROWS) CT_LARGE_ROW_TABLES(FOR_ROWS) };
	CUmodule code = NULL;
	int least_priority;
	CUresult result = ct_cuda.cuCtxGetStreamPriorityRange(&least_priority, &module->priority);

	if (result == CUDA_SUCCESS)
		result = ct_cuda.cuModuleLoadData(&code, ct_copy_kernel_image);
	if (result == CUDA_SUCCESS)
		result = load_variants(code, for_entries, &module->for_entries);
	if (result == CUDA_SUCCESS)
		result = load_variants(code, for_rows, &module->for_rows);
	if (result == CUDA_SUCCESS)
		result = ct_module_function(code, "ct_copy_fetched", &module->fetched_kernel);
	if (result == CUDA_SUCCESS)
		result = ct_table_buffers_create(module->buffers);
	if (result && code)
		ct_cuda.cuModuleUnload(code);
	return result;
}

static CUresult attempt(struct ct_module *module)
{
	int capture_mode = ct_owner_enter(&module->record);

	module->result = load_kernels(module);
	ct_owner_leave(capture_mode);
	if (module->result)
		ct_log("the copy kernel does not load, so copies go without it: %s",
		       ct_result_text(module->result));
	module->was_tried = module->result != CUDA_ERROR_OUT_OF_MEMORY;
	return module->result;
}

CUresult ct_module_get(const struct ct_context *context, bool may_load, struct ct_module **module)
{
	static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
	static ct_per_context_list modules;
	CUresult result;

	if (ct_copy_kernel_image_bytes == 0 || context->id == CT_NO_CONTEXT_ID ||
	    !ct_cuda.cuLaunchKernelEx)
		return CUDA_ERROR_NOT_SUPPORTED;
	*module = ct_per_context(&modules, sizeof(**module), context);
	if (!*module)
		return CUDA_ERROR_OUT_OF_MEMORY;
	if ((*module)->was_tried)
		return (*module)->result;
	if (!may_load)
		return CUDA_ERROR_NOT_READY;
	pthread_mutex_lock(&loading);
	result = (*module)->was_tried ? (*module)->result : attempt(*module);
	pthread_mutex_unlock(&loading);
	return result;
}
