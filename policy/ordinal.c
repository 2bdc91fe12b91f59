/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/ordinal.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/text.h"

#define CUDA_ERROR_INVALID_DEVICE 101

/* glibc does not release dl_iterate_phdr's lock in a forked child, so a fork waits for us. */
static pthread_mutex_t loader_lock = PTHREAD_MUTEX_INITIALIZER;

/* How many objects had been loaded when the driver was last not among them. Under that lock. */
static unsigned long long absent_at_loads;

static void lock_loader(void)
{
	pthread_mutex_lock(&loader_lock);
}

static void unlock_loader(void)
{
	pthread_mutex_unlock(&loader_lock);
}

__attribute__((constructor)) static void guard_forks(void)
{
	pthread_atfork(lock_loader, unlock_loader, unlock_loader);
}

/* Stops with 1 at the driver, and at once with -1 if nothing was loaded since the last look. */
static int spot_driver(struct dl_phdr_info *info, size_t size, void *loads)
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
 * dlopen is called only for a driver that is there. For any other it searches the disk, and a fork
 * in the midst of that leaves the child with a loader whose cache is unmapped.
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
	is_loaded = dl_iterate_phdr(spot_driver, &loads) == 1;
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
