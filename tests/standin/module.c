/* SPDX-License-Identifier: Apache-2.0 */
/* Modules and launches. The image is not read: a kernel is known by its name. */
#include <stdio.h>

#include "tests/standin/standin.h"

#define CUDA_WITH_LARGE_ARGUMENTS 12010

struct CUmod_st {
	unsigned long long context_id;
};

struct CUfunc_st {
	const struct kernel *kernel;
	unsigned long long context_id;
	bool loaded;
};

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
	CUresult result;

	ENTER_CONTEXT();
	REQUIRE(image, CUDA_ERROR_INVALID_VALUE);
	log_call("module gpu=%d", current_context()->gpu->index);
	result = (CUresult)setting_number("module_error", current_context()->gpu->index, 0);
	if (result)
		return result;
	*module = keep(sizeof(**module));
	(*module)->context_id = owner_of(current_context())->id;
	return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module)
{
	ENTER_CONTEXT();
	log_call("unload");
	module->context_id = 0;
	return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
	const struct kernel *kernel = find_kernel(name);

	ENTER_CONTEXT();
	REQUIRE(module && module->context_id == owner_of(current_context())->id,
		CUDA_ERROR_INVALID_HANDLE);
	REQUIRE(kernel, CUDA_ERROR_NOT_FOUND);
	*function = keep(sizeof(**function));
	**function = (struct CUfunc_st){ .kernel = kernel, .context_id = module->context_id };
	return CUDA_SUCCESS;
}

/* Loading is lazy, and waits for every running kernel. */
static CUresult load(CUfunction function, CUcontext context)
{
	REQUIRE(function && function->context_id == owner_of(context)->id,
		CUDA_ERROR_INVALID_HANDLE);
	if (!function->loaded) {
		REQUIRE(!is_starved(function->kernel->name), CUDA_ERROR_OUT_OF_MEMORY);
		log_call("load name=%s", function->kernel->name);
		wait_for_context(context);
		spend_ns(80000);
		function->loaded = true;
	}
	return CUDA_SUCCESS;
}

CUresult cuFuncLoad(CUfunction function)
{
	ENTER_CONTEXT();
	return load(function, current_context());
}

static bool is_urgent(const CUlaunchConfig *config)
{
	for (unsigned i = 0; i < config->numAttrs; i++)
		if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PRIORITY)
			return config->attrs[i].value.priority < 0;
	return false;
}

static bool has_valid_shape(const CUlaunchConfig *config)
{
	unsigned threads = config->blockDimX * config->blockDimY * config->blockDimZ;

	return config->gridDimX && config->gridDimY && config->gridDimZ && threads &&
	       threads <= 1024;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
			  void **extra)
{
	struct launch launch = { config, config->hStream, .urgent = is_urgent(config) };
	CUresult result;

	ENTER_STREAM(launch.stream);
	REQUIRE(current_context(), CUDA_ERROR_INVALID_CONTEXT);
	REQUIRE(parameters && !extra && has_valid_shape(config), CUDA_ERROR_INVALID_VALUE);
	result = load(function, launch.stream->context);
	if (result)
		return result;
	launch.argument = parameters[0];
	launch.argument_bytes = function->kernel->argument_bytes;
	REQUIRE(launch.argument_bytes <= 4096 || cuda_version() >= CUDA_WITH_LARGE_ARGUMENTS,
		CUDA_ERROR_INVALID_VALUE);
	if (!function->kernel->run(&launch)) {
		fprintf(stderr, "stand-in: %s faulted\n", function->kernel->name);
		launch.stream->context->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
	}
	return CUDA_SUCCESS;
}
