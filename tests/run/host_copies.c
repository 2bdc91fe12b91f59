/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Calls memcpy(), pread() and their relatives on pinned memory, and checks each result.
 *
 *   host_copies FILE SCENE...     it first fills the file, which it then reads
 */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/run/scenes.h"

#define BYTES (4 * CT_MIB)
#define ROUNDS 24
#define STACK_BYTES (256 * CT_KIB)

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
void *__memcpy_chk(void *dst, const void *src, size_t bytes, size_t room);
void *__memmove_chk(void *dst, const void *src, size_t bytes, size_t room);
ssize_t __pread_chk(int file, void *dst, size_t bytes, off_t offset, size_t room);
ssize_t __pread64_chk(int file, void *dst, size_t bytes, off_t offset, size_t room);
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

/* The version that programs built before glibc 2.14 call, which allows overlap. */
#ifdef __x86_64__
void *old_memcpy(void *dst, const void *src, size_t bytes);
__asm__(".symver old_memcpy, memcpy@GLIBC_2.2.5");
#else
#define old_memcpy memmove
#endif

/* Through these, the compiler cannot replace a call. Unchecked forms ignore the last argument. */
typedef void *copy_function(void *dst, const void *src, size_t bytes, size_t room);
typedef ssize_t read_function(int file, void *dst, size_t bytes, off_t offset, size_t room);
static copy_function *volatile copies[] = { (void *)memcpy, __memcpy_chk, (void *)memmove,
					    __memmove_chk, (void *)old_memcpy };
static read_function *volatile reads[] = { (void *)pread, (void *)pread64, __pread_chk,
					   __pread64_chk };
#define FIRST_THAT_MAY_OVERLAP 2

static char *pattern, *pageable, *pinned, *registered;
static const char *path;
static int input;
static unsigned seed = 1;

/* In pieces that are too short to be counted. */
static char *fill(char *memory)
{
	for (size_t at = 0; at < BYTES; at += 64 * CT_KIB)
		copies[0](memory + at, pattern + at, 64 * CT_KIB, 0);
	return memory;
}

static size_t draw(size_t least, size_t most)
{
	return least + (size_t)rand_r(&seed) % (most - least + 1);
}

/* The bytes on either side of `dst` must stay as they are. */
static void copy_and_check(size_t form, char *dst, const char *src, size_t bytes)
{
	memset(dst - 1, 0, bytes + 2);
	errno = EDOM;
	EXPECT(copies[form](dst, src, bytes, bytes) == dst && errno == EDOM);
	EXPECT(memcmp(dst, src, bytes) == 0 && !dst[-1] && !dst[bytes]);
}

static void copy_once(void)
{
	copy_and_check(0, pinned + 1, pattern, CT_MIB);
}

static void play_sizes(void)
{
	for (size_t i = 0; i < ROUNDS; i++) {
		char *ends[][2] = { { pinned, pattern },
				    { pageable, pinned },
				    { registered, pinned },
				    { pageable, registered } };
		size_t bytes = draw(CT_MIB / 2, i < 4 ? CT_MIB / 2 : 3 * CT_MIB);

		copy_and_check(i % CT_LENGTH(copies), ends[i % 4][0] + draw(1, 9000),
			       fill(ends[i % 4][1]) + draw(0, 9000), bytes);
	}
}

static void play_overlap(void)
{
	static const size_t bytes = CT_MIB + 3, distances[] = { 0, 1, 70001, CT_MIB + 2 };

	for (size_t form = FIRST_THAT_MAY_OVERLAP; form < CT_LENGTH(copies); form++) {
		for (size_t i = 0; i < 2 * CT_LENGTH(distances); i++) {
			size_t to = i % 2 * distances[i / 2], from = distances[i / 2] - to;

			copies[form](pinned + to, fill(pinned) + from, bytes, bytes);
			EXPECT(memcmp(pinned + to, pattern + from, bytes) == 0);
		}
	}
}

static void read_and_check(size_t form, char *dst, size_t bytes, size_t offset)
{
	size_t present = offset < BYTES ? CT_MIN(bytes, BYTES - offset) : 0;

	memset(dst - 1, 0, bytes + 2);
	errno = EDOM;
	EXPECT(reads[form](input, dst, bytes, (off_t)offset, bytes) == (ssize_t)present);
	EXPECT(errno == EDOM && lseek(input, 0, SEEK_CUR) == 0);
	EXPECT(memcmp(dst, pattern + offset, present) == 0 && !dst[-1] && !dst[present]);
}

static void play_reads(void)
{
	for (size_t i = 0; i < ROUNDS; i++)
		read_and_check(i % CT_LENGTH(reads), (i % 3 ? pinned : registered) + draw(1, 9000),
			       draw(CT_MIB / 2, 3 * CT_MIB), draw(0, CT_MIB));
}

static void play_short_reads(void)
{
	static const size_t left[] = { 2 * CT_MIB + 1, CT_MIB, 5, 0 };

	for (size_t i = 0; i < CT_LENGTH(left); i++)
		read_and_check(i, pinned + 1, 3 * CT_MIB, BYTES - left[i]);
	read_and_check(0, pinned + 1, 3 * CT_MIB, BYTES + 1);
}

static void show_read(const char *what, int file, char *dst, off_t offset)
{
	ssize_t result;

	memset(pinned, 0, CT_MIB);
	errno = 0;
	result = reads[0](file, dst, 3 * CT_MIB, offset, 0);
	printf("%s: %zd %s\n", what, result, strerrorname_np(errno));
}

static void play_read_errors(void)
{
	int pipe_ends[2];

	EXPECT(pipe(pipe_ends) == 0);
	show_read("closed", 99, pinned, 0);
	show_read("write-only", open(path, O_WRONLY), pinned, 0);
	show_read("pipe", pipe_ends[0], pinned, 0);
	show_read("folder", open("/", O_RDONLY), pinned, 0);
	show_read("negative offset", input, pinned, -1);
	show_read("largest offset", input, pinned, INT64_MAX);
	EXPECT(mprotect(pinned + 2 * CT_MIB, 64 * CT_KIB, PROT_NONE) == 0);
	show_read("fault part-way", input, pinned, 0);
	EXPECT(memcmp(pinned, pattern, 2 * CT_MIB) == 0);
	EXPECT(mprotect(pinned, CT_MIB, PROT_READ) == 0);
	EXPECT(reads[0](input, pinned, 3 * CT_MIB, 0, 0) == -1 && errno == EFAULT);
	EXPECT(mprotect(pinned, BYTES, PROT_READ | PROT_WRITE) == 0);
}

static void play_direct_reads(void)
{
	int file = open(path, O_RDONLY | O_DIRECT);

	show_read("direct", file, pinned, 0);
	EXPECT(file < 0 || memcmp(pinned, pattern, 3 * CT_MIB) == 0);
	show_read("direct and unaligned", file, pinned, 1);
}

static void play_uncached_read(void)
{
	EXPECT(!fsync(input) && !posix_fadvise(input, 2 * CT_MIB, 0, POSIX_FADV_DONTNEED));
	read_and_check(0, pinned + 1, BYTES - 2, 1);
}

static void play_overflows(void)
{
	for (size_t i = 0; i < 4; i++) {
		int status;

		if (fork() == 0) {
			close(STDERR_FILENO);
			if (i < 2)
				copies[2 * i + 1](pinned, pattern, CT_MIB, CT_MIB - 1);
			else
				reads[i](input, pinned, CT_MIB, 0, CT_MIB - 1);
			_exit(0);
		}
		EXPECT(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
	}
	copy_once();
}

static void play_unpinned(void)
{
	copy_and_check(0, pageable + 1, pattern, CT_MIB);
	read_and_check(0, pageable + 1, CT_MIB, 0);
	copy_and_check(0, pinned + 1, pattern, CT_MIB / 2 - 1);
	EXPECT(!cuMemHostUnregister(registered));
	copy_and_check(0, registered + 1, pattern, CT_MIB);
	EXPECT(!cuMemFreeHost(pinned) && !cuMemHostRegister_v2(registered, BYTES, 0));
	EXPECT(mmap(pinned, BYTES, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANON | MAP_FIXED_NOREPLACE, -1, 0) == pinned);
	copy_once();
	EXPECT(!cuDevicePrimaryCtxReset_v2(0));
	copy_and_check(0, registered + 1, pattern, CT_MIB);
}

static volatile sig_atomic_t signals;

static void copy_in_handler(int signal)
{
	int saved_errno = errno;

	(void)signal;
	if (signals % 2)
		read_and_check(0, registered + 1, CT_MIB / 2, (size_t)signals);
	else
		copy_and_check(0, registered + 1, pattern + signals, CT_MIB / 2);
	if (++signals < 10 * ROUNDS)
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = signals % 99 + 20 },
			  NULL);
	errno = saved_errno;
}

static void play_signals(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = copy_in_handler }, NULL);
	raise(SIGALRM);
	/* Blocks of this size are allocated under the allocator's lock. */
	while (signals < 5 * ROUNDS) {
		void *volatile block = malloc(draw(2000, 50000));

		free(block);
	}
	while (signals < 10 * ROUNDS) {
		copies[0](pinned, pattern, CT_MIB, 0);
		EXPECT(pinned[CT_MIB - 1] == pattern[CT_MIB - 1]);
	}
}

static void copy_on_signal_stack(int signal)
{
	size_t bytes = signal == SIGUSR1 ? 1 : CT_MIB;

	copy_and_check(0, pinned + 1, pattern, bytes);
	read_and_check(0, pinned + 1, bytes, 0);
}

static size_t stack_bytes_of(int signal)
{
	stack_t stack = { .ss_sp = map(STACK_BYTES), .ss_size = STACK_BYTES };
	struct sigaction action = { .sa_handler = copy_on_signal_stack, .sa_flags = SA_ONSTACK };
	size_t unused = 0;

	EXPECT(!sigaltstack(&stack, NULL) && !sigaction(signal, &action, NULL) && !raise(signal));
	while (!((char *)stack.ss_sp)[unused])
		unused++;
	return STACK_BYTES - unused;
}

/* Prints how much more of the stack long calls need than short ones. */
static void play_signal_stack(void)
{
	copy_on_signal_stack(SIGUSR1);
	usleep(1000); /* so that the last count of idle CPUs is too old to be used */
	printf("%zd\n", (ssize_t)(stack_bytes_of(SIGUSR2) - stack_bytes_of(SIGUSR1)));
}

static void *copy_and_read(void *unused)
{
	copy_once();
	read_and_check(0, pinned + 1, CT_MIB, 0);
	return unused;
}

static void play_small_stack(void)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	EXPECT(!pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN));
	on_new_thread(copy_and_read, NULL, &attributes);
}

static void *copy_often(void *unused)
{
	for (int i = 0; i < 4 * ROUNDS; i++)
		copy_and_check(0, registered + 1, pattern, CT_MIB);
	return unused;
}

static void play_fork(void)
{
	pthread_t thread;
	int status;

	EXPECT(!pthread_create(&thread, NULL, copy_often, NULL));
	for (int i = 0; i < 8; i++) {
		if ((i % 2 ? fork() : _Fork()) == 0) {
			copy_and_read(NULL);
			_exit(0);
		}
		EXPECT(wait(&status) > 0 && status == 0);
	}
	pthread_join(thread, NULL);
}

/* pread() is a cancellation point, and memcpy() is not. */
static void *copy_while_cancelled(void *has_copied)
{
	pthread_cancel(pthread_self());
	copy_once();
	*(bool *)has_copied = true;
	reads[0](input, pinned, CT_MIB, 0, 0);
	return NULL;
}

static void play_cancel(void)
{
	static bool has_copied;

	EXPECT(on_new_thread(copy_while_cancelled, &has_copied, NULL) == PTHREAD_CANCELED);
	EXPECT(has_copied);
	copy_and_read(NULL);
}

static sigjmp_buf guard;
static volatile sig_atomic_t jumps;

/* A thread that reads while this one fills would get zeros. */
static void handle_fault(int signal)
{
	(void)signal;
	EXPECT(gettid() == getpid());
	signals++;
	if (jumps)
		siglongjmp(guard, 1);
	mprotect(pageable, BYTES, PROT_READ | PROT_WRITE);
	memset(pageable + 2 * CT_MIB, 7, CT_MIB);
}

static void play_faults(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = handle_fault }, NULL);
	fill(pinned);
	for (int i = 0; i < 4; i++) {
		char *dst = i % 2 ? pageable : pinned, *src = i % 2 ? pinned : pageable;

		signals = 0;
		jumps = i / 2;
		EXPECT(mprotect(pageable + 2 * CT_MIB, CT_MIB, PROT_NONE) == 0);
		if (sigsetjmp(guard, 1) == 0) {
			copies[0](dst, src, BYTES, 0);
			EXPECT(!jumps && memcmp(dst, src, BYTES) == 0);
		}
		EXPECT(signals == 1);
		fill(pinned);
	}
	copy_once();
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "cancel", play_cancel },           { "direct_reads", play_direct_reads },
		{ "faults", play_faults },           { "fork", play_fork },
		{ "overflows", play_overflows },     { "overlap", play_overlap },
		{ "read_errors", play_read_errors }, { "reads", play_reads },
		{ "short_reads", play_short_reads }, { "signal_stack", play_signal_stack },
		{ "signals", play_signals },         { "sizes", play_sizes },
		{ "small_stack", play_small_stack }, { "uncached_read", play_uncached_read },
		{ "unpinned", play_unpinned },       { NULL, NULL },
	};

	EXPECT(argc > 2);
	path = argv[1];
	input = open(path, O_RDWR | O_CREAT, 0600);
	pattern = map_pattern(BYTES);
	pageable = map(BYTES);
	registered = map(BYTES);
	EXPECT(pwrite(input, pattern, BYTES, 0) == BYTES);
	enter_primary_context();
	EXPECT(!cuMemHostAlloc((void **)&pinned, BYTES, 0) &&
	       !cuMemHostRegister_v2(registered, BYTES, 0));
	play_scenes(scenes, argv + 2);
	return 0;
}
