/* Measuring one GPU within the time budget. */
#pragma once

#include "probe/measure/session.h"
#include "probe/samples/samples.h"

/* The session is open. Free `recording->samples` whether or not this succeeds. */
int ct_sweep(struct ct_session *session, struct ct_recording *recording, struct ct_error *error);
