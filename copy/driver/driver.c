/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/driver/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

#include "policy/policy.h"

struct ct_driver ct_cuda;

static char failure[256];

struct resolver {
	CUresult (*get_address)(const char *name, void **address, int version,
				unsigned long long flags);
	const char *missing;
};

/*
 * Asking by version fixes each signature, whereas dlsym of a plain name gives the oldest one. The
 * driver can report success and give no address.
 */
static void *resolve(struct resolver *resolver, const char *name, int version, bool required)
{
	void *address = NULL;

	if (version > ct_cuda.version ||
	    resolver->get_address(name, &address, version, 0) != CUDA_SUCCESS)
		address = NULL;
	if (!address && required)
		resolver->missing = name;
	return address;
}

/* When copytune is preloaded, dlsym gives a wrapper, which would intercept our own copies. */
static void *unwrapped(void *address)
{
	void *(*unwrap)(void *address) = dlsym(RTLD_DEFAULT, "copytune_preload_unwrap");

	if (unwrap)
		return unwrap(address);
	dlerror(); /* it is not the program's error */
	return address;
}

static void load(void)
{
	void *library = dlopen("libcuda.so.1", RTLD_NOW);
	struct resolver resolver = { 0 };

	if (!library) {
		snprintf(failure, sizeof(failure), "%s", dlerror());
		return;
	}
	ct_cuda.cuDriverGetVersion = dlsym(library, "cuDriverGetVersion");
	resolver.get_address = unwrapped(dlsym(library, "cuGetProcAddress"));
	if (!ct_cuda.cuDriverGetVersion ||
	    ct_cuda.cuDriverGetVersion(&ct_cuda.version) != CUDA_SUCCESS || !resolver.get_address) {
		snprintf(failure, sizeof(failure),
			 "libcuda.so.1 is a stub, or older than CUDA 11.4");
		return;
	}

#define REQUIRE(name, since, parameters) ct_cuda.name = resolve(&resolver, #name, since, true);
#define TRY(name, since, parameters) ct_cuda.name = resolve(&resolver, #name, since, false);
	CT_REQUIRED_CALLS(REQUIRE)
	CT_OPTIONAL_CALLS(TRY)
	ct_cuda.stream_contexts = resolve(&resolver, "cuStreamGetCtx", 12050, false);
	if (ct_cuda.version >= 13000)
		ct_cuda.batch_13 = resolve(&resolver, "cuMemcpyBatchAsync", 13000, false);
	else
		ct_cuda.batch_12 =
			resolve(&resolver, "cuMemcpyBatchAsync", CT_CUDA_WITH_BATCH, false);
	if (resolver.missing)
		snprintf(failure, sizeof(failure), "libcuda.so.1 lacks %s", resolver.missing);
}

const char *ct_driver_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return *failure ? failure : NULL;
}

const char *ct_result_text(CUresult result)
{
	const char *text = NULL;

	ct_cuda.cuGetErrorString(result, &text);
	return text ? text : "unknown error";
}
