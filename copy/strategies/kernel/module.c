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

static CUresult load_kernels(struct ct_module *module)
{
#define VARIANT(bytes) { "ct_copy_" #bytes, bytes },
	static const struct {
		const char *name;
		size_t table_bytes;
	} variants[] = { CT_SMALL_TABLES(VARIANT) CT_LARGE_TABLES(VARIANT) };
	_Static_assert(CT_LENGTH(variants) <= CT_MAX_TABLE_SIZES, "too many sizes of table");
	CUmodule code = NULL;
	int least_priority;
	CUresult result = ct_cuda.cuCtxGetStreamPriorityRange(&least_priority, &module->priority);

	module->kernel_count = 0;
	if (result == CUDA_SUCCESS)
		result = ct_cuda.cuModuleLoadData(&code, ct_copy_kernel_image);
	for (size_t i = 0; i < CT_LENGTH(variants) && result == CUDA_SUCCESS; i++) {
		module->kernels[i].table_bytes = variants[i].table_bytes;
		result = ct_module_function(code, variants[i].name, &module->kernels[i].function);
		module->kernel_count += result == CUDA_SUCCESS;
	}
	/* An older toolkit leaves out the large tables. */
	if (result == CUDA_ERROR_NOT_FOUND && module->kernel_count)
		result = CUDA_SUCCESS;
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
