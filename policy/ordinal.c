#include "policy/ordinal.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>

#include "policy/text.h"

#define CUDA_ERROR_INVALID_DEVICE 101

/* glibc does not release dl_iterate_phdr's lock in a forked child, so a fork waits for us. */
static pthread_mutex_t loader_lock = PTHREAD_MUTEX_INITIALIZER;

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

static int read_load_count(struct dl_phdr_info *info, size_t size, void *count)
{
	(void)size;
	*(unsigned long long *)count = info->dlpi_adds;
	return 1;
}

/* A failed dlopen searches the disk, so it is tried again only when something has been loaded. */
static void *loaded_driver(void)
{
	static _Atomic(void *) driver;
	static atomic_ullong absent_at_loads;
	void *handle = driver;
	unsigned long long loads = 0;

	if (handle)
		return handle;
	lock_loader();
	dl_iterate_phdr(read_load_count, &loads);
	unlock_loader();
	if (loads == absent_at_loads)
		return NULL;
	handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
	if (handle) {
		driver = handle;
	} else {
		absent_at_loads = loads;
		dlerror();
	}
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
