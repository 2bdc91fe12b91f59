/* SPDX-License-Identifier: Apache-2.0 */
/* The one way out for files: whole or not at all. Not part of libcopytune. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* A file's next contents, which lie beside it until they are committed. */
struct ct_draft {
	FILE *stream;
	const char *target;
	struct ct_path path;
};

/*
 * Starts to replace `path`. A symbolic link there is replaced, never followed; a device or pipe is
 * refused. Writers that hold the folder's lock share one name for their drafts, so each removes
 * what a killed one left. Fails with EX_CANTCREAT.
 */
int ct_draft_begin(struct ct_draft *draft, const char *path, bool is_locked,
		   struct ct_error *error);

/* Puts the draft in place, atomically and durably, readable by all; or removes it and fails. */
int ct_draft_commit(struct ct_draft *draft, struct ct_error *error);

void ct_draft_abandon(struct ct_draft *draft);

/* Fails as ct_draft_begin() would for want of a folder or of permission, but writes nothing. */
int ct_output_check(const char *path, struct ct_error *error);

/* Fails with EX_USAGE if both name one file, which need not exist yet. Either may be NULL. */
int ct_output_spare(const char *written, const char *spared, struct ct_error *error);

/* Opens the folder that holds `path`. Returns the descriptor, or -1 with errno set. */
int ct_output_open_folder(const char *path);

/* Creates the missing folders above `path`, readable by all. Its failure shows in what follows. */
void ct_output_make_folders(const char *path);
