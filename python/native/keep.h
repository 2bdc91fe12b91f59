/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Keeping a call's arrays alive until its copies are done. A ticket holds them and an event. Later
 * calls look for tickets that have ended, and so does the thread of _keeper.py.
 */
#pragma once

#include "python/native/python.h"

#include "copy/driver/context.h"

struct ct_ticket;

/* These need no GIL, and but for the last need the context to be current. */

/* NULL if the driver has no event to give. */
struct ct_ticket *ct_ticket_take(const struct ct_context *context);

/* Marks where the stream now ends. `exports` is NULL, or a list to empty there: see exports.h. */
CUresult ct_ticket_record(struct ct_ticket *ticket, CUstream stream, PyObject *exports);

/* A zeroed word of pinned memory that belongs to the ticket, or NULL. */
unsigned *ct_ticket_flag(struct ct_ticket *ticket);

/* Removes those that have ended. Unless `is_thorough`, it stops at the first that has not. */
struct ct_ticket *ct_tickets_collect(bool is_thorough);

/* These need the GIL. */

/* Has a recorded ticket hold `held` from now on. Returns whether the thread must be woken. */
bool ct_ticket_issue(struct ct_ticket *ticket, PyObject *held);

/* Lets go of what a chain of tickets holds, and keeps them for reuse. */
void ct_tickets_release(struct ct_ticket *tickets);

/* Whether any are left. If not, the next to be issued asks for the thread. */
bool ct_tickets_remain(void);

/* In a forked child, which has no use of CUDA. */
void ct_tickets_forget(void);
