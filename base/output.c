/* SPDX-License-Identifier: Apache-2.0 */
#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int ct_output_open_folder(const char *path)
{
	struct ct_path folder;

	snprintf(folder.text, sizeof(folder.text), "%.*s.", (int)(basename(path) - path), path);
	return open(folder.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void ct_output_make_folders(const char *path)
{
	struct ct_path folder;

	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		snprintf(folder.text, sizeof(folder.text), "%.*s", (int)(slash - path), path);
		if (mkdir(folder.text, 0755) == 0)
			chmod(folder.text, 0755); /* whatever the umask */
	}
}

static int fail_to_write(const char *path, struct ct_error *error)
{
	const char *remedy = errno == ENOSPC || errno == EDQUOT
				     ? "free some space"
				     : "name a file in a folder that you can write to";

	return ct_fail(error, EX_CANTCREAT, "%s: cannot write: %m; %s", path, remedy);
}

/* /dev/stdout passes for a regular file when output is redirected, and root could replace it. */
static bool is_link_to_descriptor(const char *path)
{
	char target[sizeof("/proc/")] = "";

	return readlink(path, target, sizeof(target) - 1) > 0 && strcmp(target, "/proc/") == 0;
}

int ct_output_check(const char *path, struct ct_error *error)
{
	int folder = ct_output_open_folder(path), status = 0;
	struct stat info;

	if (folder < 0)
		return fail_to_write(path, error);
	if (!*basename(path) || is_link_to_descriptor(path) ||
	    (stat(path, &info) == 0 && !S_ISREG(info.st_mode)))
		status = ct_fail(
			error, EX_CANTCREAT,
			"%s: cannot write: it is a folder, device or pipe; name a regular file",
			path);
	else if (faccessat(folder, ".", W_OK | X_OK, AT_EACCESS) != 0)
		status = fail_to_write(path, error);
	close(folder);
	return status;
}

int ct_draft_begin(struct ct_draft *draft, const char *path, bool is_locked, struct ct_error *error)
{
	const char *name = basename(path);
	int status = ct_output_check(path, error), fd;
	char writer[16] = "";

	if (status)
		return status;
	if (!is_locked)
		snprintf(writer, sizeof(writer), ".%d", getpid());
	draft->target = path;
	snprintf(draft->path.text, sizeof(draft->path.text), "%.*s.%.230s%s.new",
		 (int)(name - path), path, name, writer);
	unlink(draft->path.text); /* what a killed writer left, or someone planted */
	fd = open(draft->path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	draft->stream = fd >= 0 ? fdopen(fd, "w") : NULL;
	if (draft->stream)
		return 0;
	status = fail_to_write(path, error);
	if (fd >= 0)
		close(fd);
	return status;
}

int ct_draft_commit(struct ct_draft *draft, struct ct_error *error)
{
	int fd = fileno(draft->stream), status = 0, folder;

	if (fflush(draft->stream) || ferror(draft->stream) || fchmod(fd, 0644) || fsync(fd) ||
	    rename(draft->path.text, draft->target)) {
		status = fail_to_write(draft->target, error);
		unlink(draft->path.text);
	} else if ((folder = ct_output_open_folder(draft->target)) >= 0) {
		fsync(folder); /* the file is in place, and some file systems cannot do this */
		close(folder);
	}
	fclose(draft->stream);
	return status;
}

void ct_draft_abandon(struct ct_draft *draft)
{
	unlink(draft->path.text);
	fclose(draft->stream);
}

/* The file if there is one, else its folder, and in `*name` what is left to compare. */
static bool identify(const char *path, struct stat *info, const char **name)
{
	int folder;
	bool found;

	*name = "";
	if (stat(path, info) == 0)
		return true;
	*name = basename(path);
	folder = ct_output_open_folder(path);
	found = folder >= 0 && fstat(folder, info) == 0;
	if (folder >= 0)
		close(folder);
	return found;
}

int ct_output_spare(const char *written, const char *spared, struct ct_error *error)
{
	const char *name, *other_name;
	struct stat info, other_info;

	if (written && spared && identify(written, &info, &name) &&
	    identify(spared, &other_info, &other_name) && info.st_dev == other_info.st_dev &&
	    info.st_ino == other_info.st_ino && strcmp(name, other_name) == 0)
		return ct_fail(error, EX_USAGE, "writing %s would overwrite %s; name another file",
			       written, spared);
	return 0;
}
