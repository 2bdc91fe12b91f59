/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A libcuda.so.1 that only forwards to the real driver, as under WSL 2. So cuGetProcAddress gives
 * other addresses than dlsym. For names that begin with $FRONT_HIDES it gives functions that have
 * no symbol.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "run/calls.h"

/* Every call takes only integers and pointers, and no more than these. */
#define PARAMETERS (long a, long b, long c, long d, long e, long f, long g, long h, long i, long j)
#define ARGUMENTS (a, b, c, d, e, f, g, h, i, j)

typedef CUresult any_call PARAMETERS;

static void *real(const char *symbol)
{
	return dlsym(dlopen("libcuda.so.1.1", RTLD_NOW), symbol);
}

static CUresult after(const char *symbol, CUresult result, long name, long address);

#define FORWARD(symbol, ...)                                                                       \
	static CUresult forward_##symbol PARAMETERS                                                \
	{                                                                                          \
		return after(#symbol, ((any_call *)real(#symbol))ARGUMENTS, a, b);                 \
	}                                                                                          \
                                                                                                   \
	any_call symbol;                                                                           \
	CUresult symbol PARAMETERS                                                                 \
	{                                                                                          \
		return forward_##symbol ARGUMENTS;                                                 \
	}

CT_WRAPPED_CALLS(FORWARD)

static void *hide(void *address)
{
#define ROW(symbol, ...) { #symbol, forward_##symbol },
	static const struct {
		const char *symbol;
		void *forward;
	} calls[] = { CT_WRAPPED_CALLS(ROW) };

	for (size_t i = 0; address && i < CT_LENGTH(calls); i++)
		if (address == real(calls[i].symbol))
			return calls[i].forward;
	return address;
}

static CUresult after(const char *symbol, CUresult result, long name, long address)
{
	const char *hidden = getenv("FRONT_HIDES");

	if (hidden && strstr(symbol, "cuGetProcAddress") &&
	    strncmp((const char *)name, hidden, strlen(hidden)) == 0)
		*(void **)address = hide(*(void **)address);
	return result;
}
