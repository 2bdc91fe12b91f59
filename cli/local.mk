bin_PROGRAMS += cli/copytune
cli_copytune_SOURCES = \
	cli/command.c cli/command.h \
	cli/in_force.c cli/in_force.h \
	cli/json.c cli/json.h \
	cli/fit.c cli/main.c \
	cli/probe.c cli/probe_worker.c cli/probe_worker.h \
	cli/progress.c cli/progress.h \
	cli/selection.c cli/selection.h \
	cli/summary.c cli/summary.h \
	cli/verify.c cli/threshold.c
cli_copytune_LDADD = probe/libmeasure.la probe/libfit.la policy/libpolicy.la

# Here, so that it is installed after libcopytune.
lib_LTLIBRARIES += copy/libcopytune-cuda.la
