/* One line of progress on standard error, if that is a terminal. */
#pragma once

#include "probe/measure/session.h"

void ct_progress_show(const struct ct_session *session, double share);
void ct_progress_clear(void);
