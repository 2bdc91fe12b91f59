/* The one way out for files: whole or not at all. Not part of the shared library. */
#pragma once

#include "base/error.h"

/*
 * Replaces `path` with `text`, atomically and durably, readable by all. A symbolic link at `path`
 * is replaced, never followed; a device or pipe is refused. Fails with EX_CANTCREAT.
 */
int ct_output_replace(const char *path, const char *text, struct ct_error *error);

/* Fails as ct_output_replace() would for want of a folder or of permission, but writes nothing. */
int ct_output_check(const char *path, struct ct_error *error);

/* Opens the folder that holds `path`. Returns the descriptor, or -1 with errno set. */
int ct_output_open_folder(const char *path);

/* Creates the missing folders above `path`, readable by all. Its failure shows in what follows. */
void ct_output_make_folders(const char *path);
