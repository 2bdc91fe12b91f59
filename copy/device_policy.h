/* SPDX-License-Identifier: Apache-2.0 */
/* The policy that intercepted calls follow on each of the process's devices. */
#pragma once

#include "copy/driver/cuda_abi.h"
#include "policy/store/run_policy.h"

/*
 * Never NULL, and valid until the process ends. The first call for a device reads files, and so
 * does the first after copytune_reload() has found a change. No call takes a lock.
 */
const struct ct_run_policy *ct_device_policy(CUdevice device);
