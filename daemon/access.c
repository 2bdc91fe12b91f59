/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/access.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"
#include "policy/store/store.h"

#define READ_BY_ALL (S_IRUSR | S_IRGRP | S_IROTH)

static bool allows(int folder, const char *name, int mode)
{
	return faccessat(folder, name, mode, 0) == 0 || errno == ENOENT;
}

bool ct_state_is_accessible(void)
{
	struct ct_path policy;
	bool accessible;
	int folder;

	ct_store_default_path(&policy);
	folder = ct_output_open_folder(policy.text);
	if (folder < 0)
		return false;
	accessible = allows(AT_FDCWD, policy.text, R_OK) && allows(folder, ".", W_OK) &&
		     allows(folder, "samples", W_OK);
	close(folder);
	return accessible;
}

void ct_state_share_policy(void)
{
	struct ct_path policy;
	struct stat info;
	int fd;

	ct_store_default_path(&policy);
	fd = open(policy.text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return;
	if (fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && ~info.st_mode & READ_BY_ALL)
		fchmod(fd, (info.st_mode & ACCESSPERMS) | READ_BY_ALL);
	close(fd);
}
