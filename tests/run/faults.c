/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Copies that fault in a program's own memory, for test_faults.py. It prints on which thread its
 * handler ran, and then whether the bytes are right or that it has jumped out of the call.
 *
 *   faults FUNCTION up|down|queued fill|jump
 */
#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/standin/calls.h"

#define BYTES ((size_t)8 << 20)
#define STEP_BYTES ((size_t)1 << 20)

#define MUST(call) ((call) ? (fprintf(stderr, "faults: %s failed\n", #call), exit(1)) : (void)0)

static char *host;
static volatile sig_atomic_t is_upload, on_caller, elsewhere;
static sigjmp_buf guard;

static void count(void)
{
	if (gettid() == getpid())
		on_caller++;
	else
		elsewhere++;
}

/* A thread that reads while this one fills would get zeros. */
static void fill(int signal, siginfo_t *info, void *context)
{
	char *step = host + ((char *)info->si_addr - host) / STEP_BYTES * STEP_BYTES;

	(void)signal, (void)context;
	count();
	mprotect(step, STEP_BYTES, PROT_READ | PROT_WRITE);
	memset(step, is_upload, STEP_BYTES);
}

static void jump(int signal)
{
	(void)signal;
	count();
	siglongjmp(guard, 1);
}

/* Its second half is missing: protected, or beyond the end of a file. */
static void map_host(bool jumps)
{
	int file = memfd_create("host", 0);

	MUST(ftruncate(file, (off_t)(jumps ? BYTES / 2 : BYTES)));
	host = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	MUST(host == MAP_FAILED);
	memset(host, is_upload, BYTES / 2);
	if (jumps) {
		sigaction(SIGBUS, &(struct sigaction){ .sa_handler = jump }, NULL);
		return;
	}
	MUST(mprotect(host + BYTES / 2, BYTES / 2, PROT_NONE));
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = fill, .sa_flags = SA_SIGINFO },
		  NULL);
}

int main(int argc, char **argv)
{
	const char *volatile outcome = "jumped";
	copy_async_call *copy;
	CUcontext context;
	CUstream stream;
	char *device;

	MUST(argc != 4);
	copy = dlsym(RTLD_DEFAULT, argv[1]);
	is_upload = strcmp(argv[2], "up") == 0;
	MUST(!copy || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) ||
	     cuCtxPushCurrent(context));
	MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) ||
	     cuMemAlloc((void **)&device, BYTES));
	memset(device, !is_upload, BYTES);
	map_host(strcmp(argv[3], "jump") == 0);
	if (strcmp(argv[2], "queued") == 0)
		MUST(standin_compute(stream, 1, 100000, 1000));
	if (sigsetjmp(guard, 1) == 0) {
		MUST(is_upload ? copy(device, host, BYTES, stream)
			       : copy(host, device, BYTES, stream));
		elsewhere += !on_caller; /* it comes after the call, or never */
		MUST(cuStreamSynchronize(stream));
		outcome = memchr(is_upload ? device : host, 0, BYTES) ? "wrong" : "right";
	}
	printf("%s, %s\n", elsewhere ? "elsewhere" : "in the call", outcome);
	fflush(stdout);
	/* A jump leaves the stand-in locked. */
	raise(SIGKILL);
}
