/* SPDX-License-Identifier: Apache-2.0 */
/* The file of `copytune run --trace`, which the ranks of a job may share. */
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/input.h"
#include "base/output.h"
#include "cli/run/run.h"

/* Expands %h, %p and %%. Any other % stays. False if the result is too long. */
static bool expand(const char *name, const char *host, struct ct_path *path)
{
	size_t length = 0;

	*path->text = '\0';
	for (; *name && length < sizeof(path->text); name++) {
		char *end = path->text + length;
		size_t room = sizeof(path->text) - length;
		bool is_escape = name[0] == '%' && name[1] && strchr("hp%", name[1]);

		name += is_escape;
		if (is_escape && *name == 'h')
			length += (size_t)snprintf(end, room, "%s", host);
		else if (is_escape && *name == 'p')
			length += (size_t)snprintf(end, room, "%d", getpid());
		else
			length += (size_t)snprintf(end, room, "%c", *name);
	}
	return length < sizeof(path->text);
}

int ct_trace_output_begin(struct ct_trace_output *output, const char *name, struct ct_error *error)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	ct_text_clean(host);
	if (!expand(name, host, &output->path))
		return ct_fail(error, EX_CANTCREAT, "the trace's name is too long; shorten it");
	snprintf(output->launcher_note, sizeof(output->launcher_note), "# launcher: %s %d\n", host,
		 getppid());
	if (lstat(output->path.text, &output->at_start) != 0)
		output->at_start = (struct stat){ 0 };
	return ct_output_check(output->path.text, error);
}

static bool is_same_version(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
	       a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/*
 * Locks the file itself, since NFS cannot lock a folder. The holder replaces the file, so whoever
 * gets the lock next starts again. Returns the descriptor, or -1 for a file that is only to be
 * replaced, such as a symbolic link.
 */
static int lock_file(const char *path, struct stat *locked)
{
	for (;;) {
		int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
		struct stat named;

		if (fd < 0)
			return fd;
		flock(fd, LOCK_EX);
		if (fstat(fd, locked) != 0 || lstat(path, &named) != 0 ||
		    named.st_ino == locked->st_ino)
			return fd;
		close(fd);
	}
}

/* A short rank can end before another of the same launcher has started. */
static bool is_from_other_ranks(const char *text, const struct ct_trace_output *output, long rank)
{
	struct ct_short_text rank_note;

	snprintf(rank_note.text, sizeof(rank_note.text), "# rank: %ld\n", rank);
	return rank >= 0 && strstr(text, output->launcher_note) && !strstr(text, rank_note.text);
}

int ct_trace_output_write(const struct ct_trace_output *output, const struct ct_trace *trace,
			  struct ct_error *error)
{
	const char *path = output->path.text;
	struct ct_input before = { 0 };
	struct stat now = { 0 };
	int lock = lock_file(path, &now), status = 0;
	bool is_new = !is_same_version(&now, &output->at_start);
	struct ct_draft draft;

	/* What was written while this run lasted must not be lost, even if it cannot be read. */
	if (lock >= 0 && ct_input_read(path, CT_TRACE_MAX_BYTES, &before, error) && is_new)
		status = EX_CANTCREAT;
	if (status == 0)
		status = ct_draft_begin(&draft, path, false, error);
	if (status == 0) {
		if (before.text &&
		    (is_new || is_from_other_ranks(before.text, output, trace->rank)))
			fputs(before.text, draft.stream);
		if (trace->rank >= 0)
			fputs(output->launcher_note, draft.stream);
		ct_trace_print(draft.stream, trace);
		status = ct_draft_commit(&draft, error);
	}
	ct_input_free(&before);
	if (lock >= 0)
		close(lock);
	return status;
}
