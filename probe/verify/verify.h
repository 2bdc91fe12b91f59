/* Timing a policy's picks on random shapes. */
#pragma once

#include "probe/measure/session.h"
#include "probe/verify/verdict.h"

#define CT_VERIFY_CASES 400

struct ct_verification {
	const struct ct_view *view;
	int goal;
	uint64_t seed;

	struct ct_case cases[CT_VERIFY_CASES];
	size_t count; /* as many as the time budget allowed; at least 1 on success */
};

/* The session is open. */
int ct_verify(struct ct_session *session, struct ct_verification *verification,
	      struct ct_error *error);
