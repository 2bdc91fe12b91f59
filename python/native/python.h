/* SPDX-License-Identifier: Apache-2.0 */
/* CPython's stable ABI, as of 3.10. Free-threaded builds have none. */
#pragma once

#include <pyconfig.h>

#ifndef Py_GIL_DISABLED
#define Py_LIMITED_API 0x030a0000
#endif
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>
