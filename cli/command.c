/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/command.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MAX_OPTIONS 16

enum {
	OPTION_HELP = 'h',
	OPTION_VERSION = 'V',
	FIRST_OPTION = 256
};

char *const *ct_operands;

int ct_blame_option(const char *name, int status, struct ct_error *error)
{
	if (status == 0)
		return 0;
	ct_error_prefix(error, "--%s: ", name);
	return EX_USAGE;
}

int ct_parse_format(const char *text, bool *json, struct ct_error *error)
{
	static const char *const names[] = { NULL, "text", "json" };
	static const struct ct_words formats = CT_WORDS("format", names);
	int format;
	int status = ct_word_parse(&formats, text ? text : "text", &format, error);

	*json = format == 2;
	return ct_blame_option("format", status, error);
}

void ct_command_print_help(const struct ct_command *command)
{
	printf("Usage: copytune %s [OPTION]...%s%s\n%s.\n\n", command->name,
	       command->operands ? " " : "", command->operands ? command->operands : "",
	       command->summary);
	for (const struct ct_option *option = command->options; option->name; option++) {
		char usage[64];

		snprintf(usage, sizeof(usage), "--%s %s", option->name,
			 option->value_name ? option->value_name : "");
		printf("  %-19s %s\n", usage, option->help);
	}
	printf("  %-19s %s\n", "--help", "show this help");
}

/* `joined` owns the value of an option that has been repeated. */
static int take_value(const struct ct_option *option, char **joined, struct ct_error *error)
{
	char *longer;

	if (optarg && !*optarg)
		return ct_fail(error, EX_USAGE, "--%s is empty; give it a value", option->name);
	if (!*option->value || !optarg) {
		*option->value = optarg ? optarg : option->name;
		return 0;
	}
	if (!option->repeats)
		return ct_fail(error, EX_USAGE, "--%s is given twice; remove one", option->name);
	if (asprintf(&longer, "%s,%s", *option->value, optarg) < 0)
		return ct_fail_memory(error);
	free(*joined);
	*option->value = *joined = longer;
	return 0;
}

int ct_command_run(const struct ct_command *command, int argc, char **argv, struct ct_error *error)
{
	struct option table[MAX_OPTIONS + 3] = { { "help", no_argument, NULL, OPTION_HELP },
						 { "version", no_argument, NULL, OPTION_VERSION } };
	static char *joined[MAX_OPTIONS];
	int status = 0, found;

	for (int i = 0; i < MAX_OPTIONS && command->options[i].name; i++)
		table[i + 2] = (struct option){ command->options[i].name,
						command->options[i].value_name ? required_argument
									       : no_argument,
						NULL, FIRST_OPTION + i };
	opterr = 0;
	while (status == 0 &&
	       (found = getopt_long(argc, argv, command->takes_program ? "+:hV" : ":hV", table,
				    NULL)) != -1) {
		switch (found) {
		case OPTION_HELP:
			ct_command_print_help(command);
			return 0;
		case OPTION_VERSION:
			puts(PACKAGE_STRING);
			return 0;
		case ':':
			return ct_fail(error, EX_USAGE,
				       "%s needs a value; see 'copytune %s --help'",
				       argv[optind - 1], command->name);
		case '?':
			if (optopt > 0 && optopt < FIRST_OPTION)
				return ct_fail(error, EX_USAGE,
					       "unknown option '-%c'; see 'copytune %s --help'",
					       optopt, command->name);
			return ct_fail(error, EX_USAGE,
				       "unknown option '%s'; see 'copytune %s --help'",
				       argv[optind - 1], command->name);
		default:
			status = take_value(&command->options[found - FIRST_OPTION],
					    &joined[found - FIRST_OPTION], error);
		}
	}
	if (status)
		return status;
	if (optind < argc && !command->operands)
		return ct_fail(error, EX_USAGE,
			       "unexpected argument '%s'; see 'copytune %s --help'", argv[optind],
			       command->name);
	if (optind == argc && command->operands)
		return ct_fail(error, EX_USAGE, "%s is missing; see 'copytune %s --help'",
			       command->operands, command->name);
	ct_operands = argv + optind;
	return command->run(error);
}
