#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/locate.h"

#define CLAIM_ATTEMPTS 5000
#define CLAIM_PAUSE_US 2000

static const char *file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

int ct_output_open_folder(const char *path)
{
	struct ct_path folder;

	snprintf(folder.text, sizeof(folder.text), "%.*s.", (int)(file_name(path) - path), path);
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
	if (!*file_name(path) || is_link_to_descriptor(path) ||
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

/* Locks `fd`, if `name` still refers to it. */
static bool hold(int folder, const char *name, int fd)
{
	struct stat opened, named;

	return (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
	       fstat(fd, &opened) == 0 && fstatat(folder, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	       opened.st_ino == named.st_ino;
}

/* Removes what a killed writer left, or someone planted. False if that is not allowed. */
static bool clear_leftover(int folder, const char *name)
{
	int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	bool abandoned = fd < 0 ? errno != ENOENT : hold(folder, name, fd);
	bool allowed = !abandoned || unlinkat(folder, name, 0) == 0 || errno == ENOENT;

	if (fd >= 0)
		close(fd);
	if (!abandoned)
		usleep(CLAIM_PAUSE_US);
	return allowed;
}

/*
 * Creates the draft and locks it for as long as it is open. Each file has one draft name, so
 * killed writers leave at most one behind, and the next writer removes it.
 */
static int claim_draft(int folder, const char *name)
{
	for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
		int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

		if (fd >= 0 && hold(folder, name, fd))
			return fd;
		if (fd >= 0)
			close(fd);
		else if (errno != EEXIST || !clear_leftover(folder, name))
			return -1;
	}
	errno = EBUSY;
	return -1;
}

static bool write_all(int fd, const char *text)
{
	for (size_t left = strlen(text); left > 0;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, text, left));

		if (written < 0)
			return false;
		text += written;
		left -= (size_t)written;
	}
	return true;
}

int ct_output_replace(const char *path, const char *text, struct ct_error *error)
{
	int status = ct_output_check(path, error), folder, fd;
	char draft[NAME_MAX + 1];

	if (status)
		return status;
	folder = ct_output_open_folder(path);
	if (folder < 0)
		return fail_to_write(path, error);
	snprintf(draft, sizeof(draft), ".%.240s.new", file_name(path));
	fd = claim_draft(folder, draft);
	if (fd < 0) {
		status = fail_to_write(path, error);
	} else if (fchmod(fd, 0644) || !write_all(fd, text) || fsync(fd) ||
		   renameat(folder, draft, folder, file_name(path))) {
		status = fail_to_write(path, error);
		unlinkat(folder, draft, 0);
	} else {
		fsync(folder); /* the file is in place, and some file systems cannot do this */
	}
	if (fd >= 0)
		close(fd);
	close(folder);
	return status;
}
