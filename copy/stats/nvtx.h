/* SPDX-License-Identifier: Apache-2.0 */
/* NVTX ranges around tuned copies. With no profiler attached, each call only tests a pointer. */
#pragma once

void ct_nvtx_begin(int strategy);
void ct_nvtx_end(void);
