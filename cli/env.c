/* SPDX-License-Identifier: Apache-2.0 */
/* copytune env */
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/run/preload.h"

#define PLAIN_IN_A_SHELL "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+,-./:@_"

static const char *slurm;

static int print_for_shell(const char *name, const char *value, struct ct_error *error)
{
	const char *quote = value[strspn(value, PLAIN_IN_A_SHELL)] ? "'" : "";

	(void)error;
	printf("export %s=%s", name, quote);
	for (; *value; value++)
		if (*value == '\'')
			fputs("'\\''", stdout);
		else
			putchar(*value);
	puts(quote);
	return 0;
}

/* Slurm takes the rest of the line as the value. It has no quoting, and expands nothing. */
static int print_for_slurm(const char *name, const char *value, struct ct_error *error)
{
	if (strchr(value, '\n'))
		return ct_fail(error, EX_DATAERR,
			       "%s would have a line break, which Slurm cannot read; "
			       "start the program with 'copytune run' instead",
			       name);
	printf("export %s=%s\n", name, value);
	return 0;
}

static int env(struct ct_error *error)
{
	return ct_preload_environment(slurm ? print_for_slurm : print_for_shell, error);
}

const struct ct_command ct_env_command = {
	.name = "env",
	.summary = "Print the lines that tune all later programs: eval \"$(copytune env)\"",
	.options =
		(const struct ct_option[]){
			{ "slurm", NULL, "never quote a value, for a Slurm TaskProlog", &slurm,
			  false },
			{ 0 },
		},
	.run = env,
};
