/* SPDX-License-Identifier: Apache-2.0 */
/* Starting the driver, finding its calls, and the ways in which it fails. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/standin/standin.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t initialised_in;
static _Thread_local volatile sig_atomic_t is_inside;

int lock_driver(void)
{
	is_inside = true;
	return pthread_mutex_lock(&lock);
}

void unlock_driver(const int *unused)
{
	(void)unused;
	pthread_mutex_unlock(&lock);
	is_inside = false;
}

/* This compares pids, because _Fork() runs no pthread_atfork() handlers. */
static bool is_forked(void)
{
	return initialised_in && initialised_in != getpid();
}

bool can_lock_driver(void)
{
	return !is_inside && !is_forked();
}

bool is_initialised(void)
{
	return initialised_in == getpid();
}

int cuda_version(void)
{
	return (int)setting_number("cuda", WHOLE_HOST, 13020);
}

void misbehave(const char *moment, int gpu)
{
	const char *until = setting("hang_until", gpu, "");

	if (setting_is("crash", gpu, moment)) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		signal(SIGSEGV, SIG_DFL);
		raise(SIGSEGV);
	}
	if (setting_is("hang", gpu, moment)) {
		log_call("hang pid=%d", getpid());
		while (access(until, F_OK) != 0)
			usleep(10000);
	}
}

bool is_starved(const char *what)
{
	return setting_is("starve", WHOLE_HOST, what) &&
	       access(setting("starve_until", WHOLE_HOST, ""), F_OK) != 0;
}

int standin_fork(void)
{
	pid_t child = fork();
	int status = -1;

	if (child == 0)
		_exit(0);
	waitpid(child, &status, 0);
	return status;
}

CUresult cuInit(unsigned flags)
{
	CUresult result = (CUresult)setting_number("init_error", WHOLE_HOST, 0);

	LOCK();
	log_call("init pid=%d blocking=%d connections=%d", getpid(),
		 getenv("CUDA_LAUNCH_BLOCKING") != NULL,
		 getenv("CUDA_DEVICE_MAX_CONNECTIONS") != NULL);
	REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
	REQUIRE(!is_forked(), CUDA_ERROR_NOT_INITIALIZED);
	if (initialised_in)
		return CUDA_SUCCESS;
	misbehave("init", WHOLE_HOST);
	if (!result)
		result = find_gpus();
	if (result)
		return result;
	start_clock();
	initialised_in = getpid();
	return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
	*version = cuda_version();
	return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **text)
{
	static const char *const texts[] = {
		[CUDA_SUCCESS] = "no error",
		[CUDA_ERROR_INVALID_VALUE] = "invalid argument",
		[CUDA_ERROR_OUT_OF_MEMORY] = "out of memory",
		[CUDA_ERROR_NOT_INITIALIZED] = "initialization error",
		[CUDA_ERROR_DEVICE_UNAVAILABLE] = "the device is busy or unavailable",
		[CUDA_ERROR_INVALID_CONTEXT] = "invalid device context",
		[CUDA_ERROR_NO_BINARY_FOR_GPU] = "no kernel image for the device",
		[CUDA_ERROR_INVALID_HANDLE] = "invalid resource handle",
		[CUDA_ERROR_ILLEGAL_ADDRESS] = "illegal memory access",
	};

	*text = (size_t)result < CT_LENGTH(texts) ? texts[result] : NULL;
	return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetProcAddress(const char *name, void **address, int version, unsigned long long flags)
{
#define ROW(call, since, parameters) { #call, since, (void *)(call) },
#define ROW_V2(call, since) { #call, since, (void *)call##_v2 },
	static const struct {
		const char *name;
		int since;
		void *address;
	} calls[] = {
		/* Of two rows for a name, the later one is used if the version allows it. */
		/* clang-format off */
		CT_REQUIRED_CALLS(ROW)
		CT_OPTIONAL_CALLS(ROW)
		ROW(cuCtxDestroy, 2000, )
		ROW_V2(cuCtxDestroy, 4000)
		ROW(cuCtxSynchronize, 2000, )
		ROW(cuDevicePrimaryCtxRelease, 7000, )
		ROW_V2(cuDevicePrimaryCtxRelease, 11000)
		ROW(cuDevicePrimaryCtxReset, 7000, )
		ROW_V2(cuDevicePrimaryCtxReset, 11000)
		ROW(cuGetProcAddress, 11030, )
		ROW_V2(cuGetProcAddress, 12000)
		ROW(cuGraphInstantiateWithFlags, 11040, )
		ROW(cuGraphLaunch, 10000, )
		ROW_V2(cuMemAllocHost, 3020)
		ROW(cuMemFreeHost, 2000, )
		ROW(cuMemHostGetFlags, 2030, )
		ROW(cuMemHostRegister, 4000, )
		ROW_V2(cuMemHostRegister, 6050)
		ROW(cuMemHostUnregister, 4000, )
		ROW(cuPointerGetAttribute, 4000, )
		ROW(cuStreamBeginCapture, 10010, )
		ROW(cuStreamEndCapture, 10000, )
		ROW_V2(cuStreamGetCtx, 12050)
		/* clang-format on */
	};
	void *form = find_form(name, version, flags == PER_THREAD_DEFAULT_STREAM);

	*address = NULL;
	REQUIRE((flags == 0 || form) && version <= cuda_version(), CUDA_ERROR_INVALID_VALUE);
	if (setting_is("missing", WHOLE_HOST, name))
		return CUDA_SUCCESS;
	for (size_t i = 0; i < CT_LENGTH(calls); i++)
		if (strcmp(calls[i].name, name) == 0 && calls[i].since <= version)
			*address = calls[i].address;
	if (form)
		*address = form;
	return *address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuGetProcAddress_v2(const char *name, void **address, int version,
			     unsigned long long flags, int *status)
{
	CUresult result = cuGetProcAddress(name, address, version, flags);

	if (status)
		*status = !*address;
	return result == CUDA_ERROR_NOT_FOUND ? CUDA_SUCCESS : result;
}
