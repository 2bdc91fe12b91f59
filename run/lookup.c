/* SPDX-License-Identifier: Apache-2.0 */
/*
 * dlsym, and finding the driver's own functions. A function is known by its address, whatever name
 * and version it was asked for by, so one with a new signature is left alone.
 *
 * Nothing here takes a lock, since the caller may hold the loader's. Threads that race store the
 * same values.
 */
#include <dlfcn.h>
#include <string.h>

#include "run/calls.h"

#define CUDA_WITH_GET_ADDRESS 11030

typedef void *lookup(void *handle, const char *name);

/*
 * The real dlsym takes RTLD_NEXT and RTLD_DEFAULT to be relative to its return address. So our
 * dlsym only asks ct_pick_lookup() which function is to answer, and jumps there.
 */
#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#define ASK_AND_JUMP                                                                               \
	"endbr64\n"                                                                                \
	"push %rdi; .cfi_adjust_cfa_offset 8\n"                                                    \
	"push %rsi; .cfi_adjust_cfa_offset 8\n"                                                    \
	"push %rsi; .cfi_adjust_cfa_offset 8\n" /* aligns the stack */                             \
	"call ct_pick_lookup\n"                                                                    \
	"pop %rsi; .cfi_adjust_cfa_offset -8\n"                                                    \
	"pop %rsi; .cfi_adjust_cfa_offset -8\n"                                                    \
	"pop %rdi; .cfi_adjust_cfa_offset -8\n"                                                    \
	"jmp *%rax\n"
#elif defined(__aarch64__)
#define FIRST_GLIBC "GLIBC_2.17"
#define ASK_AND_JUMP                                                                               \
	"hint 34\n" /* bti c */                                                                    \
	"stp x29, x30, [sp, -32]!\n"                                                               \
	".cfi_def_cfa_offset 32; .cfi_offset 29, -32; .cfi_offset 30, -24\n"                       \
	"stp x0, x1, [sp, 16]\n"                                                                   \
	"bl ct_pick_lookup\n"                                                                      \
	"mov x16, x0\n"                                                                            \
	"ldp x0, x1, [sp, 16]\n"                                                                   \
	"ldp x29, x30, [sp], 32; .cfi_def_cfa_offset 0; .cfi_restore 29; .cfi_restore 30\n"        \
	"br x16\n"
#else
#error "CUDA hosts are x86-64 or arm64"
#endif

__asm__(".pushsection .text\n.p2align 4\n.globl dlsym\n.type dlsym, %function\ndlsym:\n"
	".cfi_startproc\n" ASK_AND_JUMP ".cfi_endproc\n.size dlsym, . - dlsym\n.popsection\n");

/*
 * Another library may define dlsym with the C library's version, so it is looked up in the library
 * that has dladdr. A sanitizer's own dladdr would not work this early.
 */
CT_EARLY static lookup *libc_dlsym(void)
{
	static _Atomic(lookup *) found;
	__typeof__(dladdr) *describe;
	Dl_info next, libc;
	void *address;

	if (found)
		return found;
	describe = dlvsym(RTLD_NEXT, "dladdr", FIRST_GLIBC);
	address = dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC);
	if (describe(address, &next) && describe(describe, &libc) &&
	    next.dli_fbase != libc.dli_fbase)
		address = dlvsym(dlopen(libc.dli_fname, RTLD_LAZY | RTLD_NOLOAD), "dlsym",
				 FIRST_GLIBC);
	found = address;
	return address;
}

/* The dlsym of another preloaded library, or else that of the C library. */
CT_EARLY static lookup *next_dlsym(void)
{
	static _Atomic(lookup *) found;

	if (!found)
		found = (lookup *)libc_dlsym()(RTLD_NEXT, "dlsym");
	return found;
}

/*
 * This never loads the driver, but keeps it loaded. The program must not see dlerror() from here.
 */
static void *find_driver(void)
{
	static _Atomic(void *) found;
	void *driver = found;

	if (driver)
		return driver;
	driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
	for (int i = 0; driver && i < CT_ENTRY_POINT_END; i++)
		ct_entry_points[i].driver = libc_dlsym()(driver, ct_entry_points[i].name);
	dlerror();
	if (driver)
		found = driver;
	return driver;
}

void *ct_driver_symbol(const char *name)
{
	return find_driver() ? libc_dlsym()(find_driver(), name) : NULL;
}

void *ct_wrap(void *address)
{
	for (int i = 0; address && i < CT_ENTRY_POINT_END; i++)
		if (ct_entry_points[i].driver == address)
			return ct_entry_points[i].wrapper;
	return address;
}

/* Whether cuGetProcAddress(name) may give this entry point, in one of its versions or forms. */
static bool is_form_of(const struct ct_entry_point *entry, const char *name)
{
	size_t length = strlen(name);

	return strncmp(entry->name, name, length) == 0 &&
	       (entry->name[length] == '\0' || entry->name[length] == '_');
}

/*
 * libcuda.so.1 may only forward to the real driver, as under WSL 2, whose own functions the lookup
 * then gives. Each is known by its symbol, and its wrapper calls libcuda.so.1's of that name.
 */
void *ct_wrap_lookup(const char *name, void *address)
{
	void *wrapped = ct_wrap(address);
	Dl_info found;

	for (int i = 0; address && wrapped == address && i < CT_ENTRY_POINT_END; i++) {
		const struct ct_entry_point *entry = &ct_entry_points[i];

		if (!entry->driver || !is_form_of(entry, name) || !dladdr(address, &found))
			continue;
		if (!found.dli_sname)
			ct_note_other_hook(address);
		else if (strcmp(found.dli_sname, entry->name) == 0 &&
			 strstr(basename(found.dli_fname), "libcuda.so"))
			wrapped = entry->wrapper;
	}
	return wrapped;
}

/* For copy/driver/driver.c. */
void *copytune_preload_unwrap(void *address);
void *copytune_preload_unwrap(void *address)
{
	for (int i = 0; i < CT_ENTRY_POINT_END; i++)
		if (ct_entry_points[i].wrapper == address)
			return ct_entry_points[i].driver;
	return address;
}

/* Another library's function of that name comes first, as it would have. */
void *ct_link(struct ct_entry_point *entry)
{
	void *next = libc_dlsym()(RTLD_NEXT, entry->name);

	dlerror();
	find_driver();
	/* A driver that came in with a plug-in is not in the global scope. */
	next = ct_wrap(next ? next : atomic_load(&entry->driver));
	entry->linked = next;
	return next;
}

void *ct_next_symbol(const char *name)
{
	/* Volatile, since a tail call would make RTLD_NEXT relative to our caller. */
	void *volatile address = libc_dlsym()(RTLD_NEXT, name);

	return address;
}

/* If no driver has the symbol, a lookup must not find our wrapper in its place. */
static void *look_past_us(void *handle, const char *name)
{
	(void)handle;
	return ct_next_symbol(name);
}

static bool are_in_one_library(const void *first, const void *second)
{
	Dl_info one, other;

	return dladdr(first, &one) && dladdr(second, &other) && one.dli_fbase == other.dli_fbase;
}

static bool is_ours(const void *address)
{
	return are_in_one_library(address, ct_entry_points);
}

bool ct_is_sole_wrapper(const struct ct_entry_point *entry)
{
	void *first = libc_dlsym()(RTLD_DEFAULT, entry->name), *next = ct_next_symbol(entry->name);
	void *get_address = ct_entry_points[CT_AT_cuGetProcAddress].driver, *found = NULL;

	dlerror();
	if (get_address)
		CT_AS(get_address, get_address)(entry->name, &found, CUDA_WITH_GET_ADDRESS, 0);
	return is_ours(first) && (!next || next == entry->driver) &&
	       is_ours(ct_wrap_lookup(entry->name, found));
}

void *ct_other_dlsym(void)
{
	void *first = libc_dlsym()(RTLD_DEFAULT, "dlsym");
	void *other = is_ours(first) ? next_dlsym() : first;

	return are_in_one_library(other, libc_dlsym()) ? NULL : other;
}

bool ct_is_driver_hooked(void)
{
	void *driver = ct_other_dlsym() ? find_driver() : NULL;
	bool is_hooked = false;

	for (int i = 0; driver && i < CT_ENTRY_POINT_END; i++) {
		const struct ct_entry_point *entry = &ct_entry_points[i];
		void *address = dlsym(driver, entry->name);

		is_hooked |= address != entry->wrapper && address != entry->driver;
	}
	dlerror();
	return is_hooked;
}

/* For a handle from dlopen(). The main program's handle would find our wrappers too. */
static void *look_up_and_wrap(void *handle, const char *name)
{
	void *address;

	find_driver();
	address = next_dlsym()(handle, name);
	return ct_wrap(address && is_ours(address) ? look_past_us(handle, name) : address);
}

__attribute__((visibility("hidden"), used)) lookup *ct_pick_lookup(const void *handle,
								   const char *name);

CT_EARLY lookup *ct_pick_lookup(const void *handle, const char *name)
{
	for (int i = 0; name[0] == 'c' && name[1] == 'u' && i < CT_ENTRY_POINT_END; i++) {
		if (strcmp(name, ct_entry_points[i].name) != 0)
			continue;
		if (handle != RTLD_DEFAULT && handle != RTLD_NEXT)
			return look_up_and_wrap;
		if (handle == RTLD_DEFAULT && !(find_driver() && ct_entry_points[i].driver))
			return look_past_us;
	}
	return next_dlsym();
}
