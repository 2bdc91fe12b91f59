/* SPDX-License-Identifier: Apache-2.0 */
/* copytuned: its options, and where its copytune is. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/service.h"
#include "policy/store/config.h"

static const char help[] =
	"Usage: copytuned [OPTION]...\n"
	"Keep this host's copy policy current. Runs in the foreground; SIGHUP reloads.\n\n"
	"  --config FILE         read this configuration, not " CT_CONFIG_PATH "\n"
	"  --copytune PROGRAM    run this copytune, not the one installed with copytuned\n"
	"  --exit-if-locked-out  exit with 75 on losing access to the policy\n"
	"  --exit-without-gpu    exit with 69 on finding no usable driver or GPU\n"
	"  --help                show this help\n"
	"  --version             print the release\n";

/* Its own copytune first, wherever the two have been put, so that they are of one release. */
static void find_program(struct ct_path *path)
{
	static const char *const places[] = { "../bin", "../cli", "." };
	struct ct_path self = { "" };
	const char *slash = readlink("/proc/self/exe", self.text, sizeof(self.text) - 1) > 0
				    ? strrchr(self.text, '/')
				    : NULL;

	for (size_t i = 0; slash && i < CT_LENGTH(places); i++) {
		snprintf(path->text, sizeof(path->text), "%.*s/%s/copytune",
			 (int)(slash - self.text), self.text, places[i]);
		if (access(path->text, X_OK) == 0)
			return;
	}
	snprintf(path->text, sizeof(path->text), "%s", CT_BINDIR "/copytune");
}

static int run(int argc, char **argv, struct ct_error *error)
{
	static const struct option table[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "copytune", required_argument, NULL, 'p' },
		{ "exit-if-locked-out", no_argument, NULL, 'x' },
		{ "exit-without-gpu", no_argument, NULL, 'g' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	struct ct_path program;
	struct ct_service_options options = { .program = program.text };

	find_program(&program);
	for (int found; (found = getopt_long(argc, argv, "hV", table, NULL)) != -1;) {
		switch (found) {
		case 'c':
			options.config_path = optarg;
			break;
		case 'p':
			options.program = optarg;
			break;
		case 'x':
			options.exit_if_locked_out = true;
			break;
		case 'g':
			options.exit_without_gpu = true;
			break;
		case 'h':
			fputs(help, stdout);
			return 0;
		case 'V':
			puts("copytuned " PACKAGE_VERSION);
			return 0;
		default:
			return ct_fail(error, EX_USAGE, "see 'copytuned --help'");
		}
	}
	if (optind < argc)
		return ct_fail(error, EX_USAGE, "unexpected argument '%s'; see 'copytuned --help'",
			       argv[optind]);
	if (access(options.program, X_OK) != 0)
		return ct_fail(error, EX_NOINPUT, "cannot run %s: %m; name it with --copytune",
			       options.program);
	return ct_service_run(&options, error);
}

int main(int argc, char **argv)
{
	struct ct_error error = { "" };
	int status = run(argc, argv, &error);

	if (status && *error.message) {
		ct_say(LOG_ERR, "%s", error.message);
		sd_notifyf(0, "STATUS=%s", error.message);
	}
	return status;
}
