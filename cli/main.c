/* SPDX-License-Identifier: Apache-2.0 */
/* copytune: picks the command. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"

static const struct ct_command *const commands[] = {
	&ct_run_command,       &ct_env_command,    &ct_probe_command, &ct_fit_command,
	&ct_threshold_command, &ct_query_command,  &ct_show_command,  &ct_check_command,
	&ct_verify_command,    &ct_report_command, &ct_diff_command,  &ct_fleet_command,
	&ct_rollback_command,  &ct_accept_command,
};

static void print_help(FILE *stream)
{
	fputs("Usage: copytune COMMAND [OPTION]...\nMeasure how this host copies fastest, and keep "
	      "the answer for CUDA programs.\n\n",
	      stream);
	for (size_t i = 0; i < CT_LENGTH(commands); i++)
		fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n'copytune help COMMAND' lists a command's options; --version prints the "
	      "release.\n",
	      stream);
}

static bool is_help(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

static int dispatch(int argc, char **argv, struct ct_error *error)
{
	const char *names[CT_LENGTH(commands) + 1] = { NULL };
	const struct ct_words words = CT_WORDS("command", names);
	bool wants_help;
	int number;

	if (argc < 2) {
		print_help(stderr);
		return EX_USAGE;
	}
	wants_help = is_help(argv[1]);
	if (wants_help && (argc == 2 || is_help(argv[2]))) {
		print_help(stdout);
		return 0;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts(PACKAGE_STRING);
		return 0;
	}
	for (size_t i = 0; i < CT_LENGTH(commands); i++)
		names[i + 1] = commands[i]->name;
	if (ct_word_parse(&words, argv[wants_help ? 2 : 1], &number, error))
		return EX_USAGE;
	if (wants_help) {
		ct_command_print_help(commands[number - 1]);
		return 0;
	}
	return ct_command_run(commands[number - 1], argc - 1, argv + 1, error);
}

static void do_nothing(int number)
{
	(void)number;
}

int main(int argc, char **argv)
{
	struct ct_error error = { "" };
	int status;

	/* A write beyond the limit is reported like a full disk. A handler is not inherited. */
	if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
		signal(SIGXFSZ, SIG_IGN);
	status = dispatch(argc, argv, &error);
	if ((fflush(stdout) != 0 || ferror(stdout)) && status == 0)
		status = ct_fail(&error, EX_CANTCREAT, "cannot write to standard output: %m");
	if (status && *error.message)
		ct_notice("%s", error.message);
	return status;
}
