/* Whether the work that a new copy on a stream would follow has ended. It must not be captured. */
#pragma once

#include "copy/driver/context.h"

bool ct_stream_is_idle(const struct ct_context *context, CUstream stream);

/* Waits until it is. */
CUresult ct_stream_await(const struct ct_context *context, CUstream stream);
