/* SPDX-License-Identifier: Apache-2.0 */
/* A command of the program: its options, its help and its body. */
#pragma once

#include <stdbool.h>

#include "policy/vocabulary.h"

struct ct_option {
	const char *name;       /* NULL ends a list */
	const char *value_name; /* NULL for a switch */
	const char *help;
	const char **value; /* set to the option's value; for a switch, to its name */
	bool repeats; /* repeated values are joined with commas; otherwise a repeat is an error */
};

struct ct_command {
	const char *name;
	const char *operands; /* for the usage line, or NULL when there are none */
	bool takes_program;   /* options end at the first operand */
	const char *summary;
	const struct ct_option *options;
	/* Returns the exit status; main() prints the message in `error`, if there is one. */
	int (*run)(struct ct_error *error);
};

extern const struct ct_command ct_probe_command, ct_fit_command, ct_threshold_command,
	ct_query_command, ct_show_command, ct_check_command, ct_verify_command, ct_report_command,
	ct_accept_command, ct_diff_command, ct_fleet_command, ct_rollback_command, ct_run_command,
	ct_env_command;

/* The running command's operands, and then NULL. */
extern char *const *ct_operands;

void ct_command_print_help(const struct ct_command *command);

/* Parses the command's arguments, answers --help and --version, and runs it. */
int ct_command_run(const struct ct_command *command, int argc, char **argv, struct ct_error *error);

/* Turns the failure to parse an option's value into a usage error. 0 stays 0. */
int ct_blame_option(const char *name, int status, struct ct_error *error);

/* Reads --format for a command that has text and json. `text` NULL means text. */
int ct_parse_format(const char *text, bool *json, struct ct_error *error);
