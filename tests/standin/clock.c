/* SPDX-License-Identifier: Apache-2.0 */
/* Preloaded: CLOCK_MONOTONIC_RAW tells virtual time, and a test may scale CLOCK_MONOTONIC. */
#include "tests/standin/clock.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "policy/store/config.h"
#include "tests/standin/bus.h"

#define NS_PER_SECOND 1000000000

static void tick_without_driver(void)
{
	standin_now_ns += 25;
}

_Atomic uint64_t standin_now_ns = NS_PER_SECOND;
void (*_Atomic standin_tick)(void) = tick_without_driver;
_Thread_local bool standin_has_moved;

static uint64_t slowdown, speedup, start_ns;
static _Atomic uint64_t skipped_ns;

static uint64_t monotonic_ns(void)
{
	struct timespec time;

	syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

__attribute__((constructor)) static void read_pace(void)
{
	const char *slower = getenv("STANDIN_SLOWDOWN"), *faster = getenv("STANDIN_SPEEDUP");

	start_ns = monotonic_ns();
	slowdown = slower ? strtoul(slower, NULL, 10) : 0;
	speedup = faster ? strtoul(faster, NULL, 10) : 0;
}

void standin_skip_us(uint64_t duration_us)
{
	skipped_ns += 1000 * duration_us;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	uint64_t now_ns;

	if (clock == CLOCK_MONOTONIC_RAW) {
		standin_tick();
		now_ns = standin_now_ns;
	} else if (clock == CLOCK_MONOTONIC && slowdown) {
		now_ns = start_ns + (monotonic_ns() - start_ns) / slowdown + skipped_ns;
	} else if (clock == CLOCK_MONOTONIC && speedup) {
		now_ns = start_ns + (monotonic_ns() - start_ns) * speedup;
	} else {
		/* A sanitizer reads the clock before dlsym() can be used. */
		return (int)syscall(SYS_clock_gettime, clock, time);
	}
	time->tv_sec = (time_t)(now_ns / NS_PER_SECOND);
	time->tv_nsec = (long)(now_ns % NS_PER_SECOND);
	return 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int poll(struct pollfd *descriptors, nfds_t count, int wait_ms)
{
	int64_t wait_ns = (int64_t)wait_ms * 1000000 / (int64_t)(speedup ? speedup : 1);
	const struct timespec wait = { wait_ns / NS_PER_SECOND, wait_ns % NS_PER_SECOND };

	return ppoll(descriptors, count, wait_ms < 0 ? NULL : &wait, NULL);
}

/* In virtual time no thread loses its CPU, or the host's load would change what the probe does. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getrusage(__rusage_who_t who, struct rusage *usage)
{
	int result = (int)syscall(SYS_getrusage, who, usage);

	if (result == 0 && who == RUSAGE_THREAD)
		usage->ru_nivcsw = 0;
	return result;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int sched_setaffinity(pid_t thread, size_t bytes, const cpu_set_t *cpus)
{
	int cpu = sched_getcpu(), result = (int)syscall(SYS_sched_setaffinity, thread, bytes, cpus);

	standin_has_moved |= result == 0 && thread == 0 && !CPU_ISSET_S(cpu, bytes, cpus);
	return result;
}

/* Tests name files that stand for the host's load and for its configuration. */
static const char *standing_for(const char *path)
{
	const char *loadavg = getenv("STANDIN_LOADAVG"), *config = getenv("STANDIN_CONFIG");

	if (strcmp(path, "/proc/loadavg") == 0)
		return loadavg ? loadavg : "/dev/null";
	return config && strcmp(path, CT_CONFIG_PATH) == 0 ? config : path;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int access(const char *path, int mode)
{
	if (is_device_node(path))
		return access_device_node(path);
	return (int)syscall(SYS_faccessat, AT_FDCWD, standing_for(path), mode);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int open(const char *path, int flags, ...)
{
	mode_t mode = 0;
	va_list rest;

	if (is_device_file(path))
		return open_device_file(path);
	va_start(rest, flags);
	if (flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE)
		mode = va_arg(rest, mode_t);
	va_end(rest);
	return (int)syscall(SYS_openat, AT_FDCWD, standing_for(path), flags, mode);
}
