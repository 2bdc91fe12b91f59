#include "copy/strategies/kernel/module.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "copy/driver/driver.h"
#include "copy/strategies/kernel/table.h"

/* Generated from copy_kernel.cu; empty in a build without nvcc. */
extern const unsigned char ct_copy_kernel_image[];
extern const size_t ct_copy_kernel_image_bytes;

/* Keyed by the context's ID: after cudaDeviceReset the handle is the same, but the ID is new. */
static _Atomic(struct ct_module *) modules;

static struct ct_module *find_attempt(CUcontext context, unsigned long long *id)
{
	if (!ct_cuda.cuCtxGetId || ct_cuda.cuCtxGetId(context, id) != CUDA_SUCCESS)
		return NULL;
	for (struct ct_module *module = modules; module; module = module->next)
		if (module->context_id == *id)
			return module;
	return NULL;
}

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

static struct ct_module *attempt(unsigned long long context_id)
{
	struct ct_module *module = calloc(1, sizeof(*module));
	int capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;

	if (!module)
		return NULL;
	/* Loading must not spoil a capture that is under way, on this thread or another. */
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	module->result = load_kernels(module);
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	if (module->result)
		ct_log("the copy kernel does not load, so copies go without it: %s",
		       ct_result_text(module->result));
	if (module->result == CUDA_ERROR_OUT_OF_MEMORY) { /* this may pass, so it is not kept */
		free(module);
		return NULL;
	}
	module->context_id = context_id;
	module->next = modules;
	modules = module;
	return module;
}

CUresult ct_module_get(CUcontext context, bool may_load, struct ct_module **module)
{
	static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
	unsigned long long id = 0;
	struct ct_module *found = find_attempt(context, &id);

	*module = NULL;
	if (ct_copy_kernel_image_bytes == 0 || !ct_cuda.cuCtxGetId || !ct_cuda.cuLaunchKernelEx)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (!found && !may_load)
		return CUDA_ERROR_NOT_READY;
	if (!found) {
		pthread_mutex_lock(&loading);
		found = find_attempt(context, &id);
		if (!found)
			found = attempt(id);
		pthread_mutex_unlock(&loading);
	}
	if (!found)
		return CUDA_ERROR_OUT_OF_MEMORY;
	if (found->result == CUDA_SUCCESS)
		*module = found;
	return found->result;
}
