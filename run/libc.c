/* SPDX-License-Identifier: Apache-2.0 */
/*
 * memcpy(), memmove() and pread(), in all their forms. A short call goes straight to the C library,
 * and so does every call until the program has used CUDA.
 */
#include <sys/syscall.h>

#include "copy/host/parallel_copy.h"
#include "run/calls.h"

/* Not from the headers, whose fortified forms would clash with the definitions below. */
long syscall(long number, ...);
_Noreturn void fortify_failure(void) __asm__("__chk_fail");

/*
 * Other libraries' constructors and sanitizers call these functions before our constructor has run,
 * and the loader may not even have relocated this library. So all of these start as zeros.
 */
static _Atomic(ct_memmove *) next_memmove;
static _Atomic(ct_pread *) next_pread;
static atomic_size_t short_bytes;

typedef volatile uint64_t __attribute__((aligned(1), may_alias)) word;

/* The stores are volatile, or else the compiler would turn the loops into calls to memmove(). */
CT_EARLY static void move_by_words(volatile char *dst, const char *src, size_t bytes)
{
	size_t offset = 0;

	if ((uintptr_t)dst - (uintptr_t)src >= bytes) {
		for (; bytes - offset >= sizeof(word); offset += sizeof(word))
			*(word *)(dst + offset) = *(const word *)(src + offset);
		for (; offset < bytes; offset++)
			dst[offset] = src[offset];
	} else {
		for (offset = bytes; offset >= sizeof(word); offset -= sizeof(word))
			((word *)(dst + offset))[-1] = ((const word *)(src + offset))[-1];
		while (offset--)
			dst[offset] = src[offset];
	}
}

CT_EARLY __attribute__((noinline)) static void *move_slowly(void *dst, const void *src,
							    size_t bytes)
{
	const struct ct_interface *library = ct_loaded_library;
	ct_memmove *plain = next_memmove;

	if (plain)
		return library ? library->move_memory(plain, dst, src, bytes)
			       : plain(dst, src, bytes);
	move_by_words(dst, src, bytes);
	return dst;
}

/* Also serves memcpy(), whose ranges may overlap in programs built for glibc before 2.14. */
CT_EARLY __attribute__((aligned(CT_CACHE_LINE_BYTES))) static void *move(void *dst, const void *src,
									 size_t bytes)
{
	if (__builtin_expect(bytes < short_bytes, 1))
		return next_memmove(dst, src, bytes);
	return move_slowly(dst, src, bytes);
}

CT_EARLY static void *move_checked(void *dst, const void *src, size_t bytes, size_t room_bytes)
{
	if (bytes > room_bytes)
		fortify_failure();
	return move(dst, src, bytes);
}

CT_EARLY static ssize_t read_at(int descriptor, void *dst, size_t bytes, off_t offset)
{
	const struct ct_interface *library = ct_loaded_library;
	ct_pread *plain = next_pread;

	if (!plain)
		return syscall(SYS_pread64, descriptor, dst, bytes, offset);
	return library && bytes >= CT_LEAST_PARALLEL_BYTES
		       ? library->read_file(plain, descriptor, dst, bytes, offset)
		       : plain(descriptor, dst, bytes, offset);
}

CT_EARLY static ssize_t read_checked(int descriptor, void *dst, size_t bytes, off_t offset,
				     size_t room_bytes)
{
	if (bytes > room_bytes)
		fortify_failure();
	return read_at(descriptor, dst, bytes, offset);
}

#define EXPORT(function, symbol)                                                                   \
	__typeof__(function) export_##symbol __asm__(#symbol) __attribute__((alias(#function)))

EXPORT(move, memcpy);
EXPORT(move, memmove);
EXPORT(move_checked, __memcpy_chk);
EXPORT(move_checked, __memmove_chk);
EXPORT(read_at, pread);
EXPORT(read_at, pread64);
EXPORT(read_checked, __pread_chk);
EXPORT(read_checked, __pread64_chk);

__attribute__((constructor)) static void find_next(void)
{
	next_pread = (ct_pread *)ct_next_symbol("pread64");
	next_memmove = (ct_memmove *)ct_next_symbol("memmove");
	if (next_memmove)
		short_bytes = CT_LEAST_PARALLEL_BYTES;
}
