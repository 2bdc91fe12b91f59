/* SPDX-License-Identifier: Apache-2.0 */
/* Who may use the policy's folder, once root has been at work in it. */
#pragma once

#include <stdbool.h>

/* Whether this process can read the policy, replace it, and keep samples beside it. */
bool ct_state_is_accessible(void);

/* Lets every client read a policy that belongs to this user. */
void ct_state_share_policy(void);
