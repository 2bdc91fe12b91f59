/* SPDX-License-Identifier: Apache-2.0 */
/* Waiting for streams and events. */
#pragma once

#include "copy/driver/context.h"

/* Whether all work has ended that a new copy on this uncaptured stream would wait for. */
bool ct_stream_is_idle(const struct ct_context *context, CUstream stream);

/* Waits until that work has ended. */
CUresult ct_stream_await(const struct ct_context *context, CUstream stream);

/* Waits for an event for up to a millisecond, and then gives CUDA_ERROR_NOT_READY. */
CUresult ct_event_await_briefly(CUevent event);

/* Waits for an event, asleep if the current context's flags ask for that. */
CUresult ct_event_await(CUevent event);
