/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/ordinal.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/text.h"

#define CUDA_ERROR_INVALID_DEVICE 101

/*
 * glibc does not release dl_iterate_phdr's lock in a forked child. So we hold this lock around that
 * call, and fork() waits for it.
 */
static pthread_mutex_t loader_lock = PTHREAD_MUTEX_INITIALIZER;

/* The loader's count of loads at the last search that found no driver. Under loader_lock. */
static unsigned long long absent_at_loads;

static void lock_loader(void)
{
	pthread_mutex_lock(&loader_lock);
}

static void unlock_loader(void)
{
	pthread_mutex_unlock(&loader_lock);
}

__attribute__((constructor)) static void register_fork_handlers(void)
{
	pthread_atfork(lock_loader, unlock_loader, unlock_loader);
}

/*
 * A callback for dl_iterate_phdr(). It ends the search with 1 at the driver, and with -1 if no
 * library has been loaded since the last search.
 */
static int find_driver(struct dl_phdr_info *info, size_t size, void *loads)
{
	const char *slash = strrchr(info->dlpi_name, '/');

	(void)size;
	*(unsigned long long *)loads = info->dlpi_adds;
	if (info->dlpi_adds == absent_at_loads)
		return -1;
	return strncmp(slash ? slash + 1 : info->dlpi_name, "libcuda.so", strlen("libcuda.so")) ==
	       0;
}

/*
 * Calls dlopen() only if the driver is already loaded. Otherwise dlopen() searches the disk, and a
 * fork during that search leaves the child with a loader whose cache is unmapped.
 */
static void *loaded_driver(void)
{
	static _Atomic(void *) driver;
	void *handle = driver;
	unsigned long long loads = 0;
	bool is_loaded;

	if (handle)
		return handle;
	lock_loader();
	is_loaded = dl_iterate_phdr(find_driver, &loads) == 1;
	if (!is_loaded)
		absent_at_loads = loads;
	unlock_loader();
	handle = is_loaded ? dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) : NULL;
	if (handle)
		driver = handle;
	return handle;
}

const char *ct_identify_ordinal(int ordinal, struct ct_gpu *gpu)
{
	int (*get_version)(int *version);
	int (*get_device)(int *device, int ordinal);
	int (*get_uuid)(unsigned char *bytes, int device);
	int (*get_name)(char *name, int capacity, int device);
	void *driver = loaded_driver();
	unsigned char uuid[16];
	int device, result;

	if (!driver)
		return "this process has not loaded CUDA yet, so the device is not known";
	get_version = dlsym(driver, "cuDriverGetVersion");
	get_device = dlsym(driver, "cuDeviceGet");
	get_uuid = dlsym(driver, "cuDeviceGetUuid_v2"); /* the first version ignores MIG */
	get_name = dlsym(driver, "cuDeviceGetName");
	if (!get_version || !get_device || !get_uuid || !get_name)
		return "the CUDA driver is too old to identify the device";

	*gpu = (struct ct_gpu){ 0 };
	result = get_device(&device, ordinal);
	if (result == CUDA_ERROR_INVALID_DEVICE)
		return "there is no CUDA device with that ordinal";
	if (result || get_uuid(uuid, device) || get_version(&gpu->cuda) ||
	    get_name(gpu->name, sizeof(gpu->name) - 1, device))
		return "this process has not initialised CUDA yet, so the device is not known";
	ct_uuid_from_bytes(gpu->uuid, uuid);
	ct_text_clean(gpu->name);
	return NULL;
}
