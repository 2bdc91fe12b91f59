bin_PROGRAMS += cli/copytune
cli_copytune_SOURCES = \
	cli/accept.c \
	cli/check.c \
	cli/command.c cli/command.h \
	cli/diff/changes.c cli/diff/changes.h \
	cli/diff/diff.c \
	cli/diff/ranges.c \
	cli/diff/values.c \
	cli/entry.c cli/entry.h \
	cli/env.c \
	cli/fit.c \
	cli/fleet/fleet.c cli/fleet/fleet.h \
	cli/fleet/figures.c \
	cli/fleet/judge.c \
	cli/fleet/read.c \
	cli/gpu_table.c cli/gpu_table.h \
	cli/in_force.c cli/in_force.h \
	cli/json.c cli/json.h \
	cli/main.c \
	cli/phrase.c cli/phrase.h \
	cli/probe/probe.c cli/probe/probe.h \
	cli/probe/gpu.c \
	cli/probe/print.c \
	cli/rollback.c \
	cli/worker.c cli/worker.h \
	cli/query/query.c cli/query/query.h \
	cli/query/beside.c \
	cli/query/explain.c \
	cli/query/gpu.c \
	cli/report/report.c \
	cli/report/axis.c cli/report/axis.h \
	cli/report/comparison.c \
	cli/report/conclusion.c \
	cli/report/curves.c \
	cli/report/fleet.c \
	cli/report/map.c \
	cli/report/markup.c cli/report/markup.h \
	cli/report/overview.c \
	cli/report/page.c \
	cli/report/plot.c cli/report/plot.h \
	cli/report/report.h \
	cli/report/strided.c \
	cli/report/study.c \
	cli/report/style.c \
	cli/report/tables.c \
	cli/report/trace.c cli/report/trace_file.c \
	cli/run/run.c cli/run/run.h \
	cli/run/policy.c \
	cli/run/postpone.c cli/run/postpone.h \
	cli/run/preload.c cli/run/preload.h \
	cli/run/reporter.c \
	cli/run/trace_output.c \
	cli/selection.c cli/selection.h \
	cli/show/show.c cli/show/show.h \
	cli/show/json.c \
	cli/show/prometheus.c \
	cli/survey.c cli/survey.h \
	cli/show/text.c \
	cli/choices.c cli/choices.h \
	cli/threshold.c \
	cli/verify.c
libdir_from_bindir := $(shell realpath --canonicalize-missing --no-symlinks --relative-to="$(bindir)" "$(libdir)")
cli_copytune_CPPFLAGS = $(AM_CPPFLAGS) -DCT_LIBDIR_FROM_BINDIR='"$(libdir_from_bindir)"'
cli_copytune_LDADD = copy/libtrace.la probe/libmeasure.la probe/libfit.la policy/libstore.la

dist_man_MANS += docs/copytune.1

# bash-completion loads a file by the name of its command.
completiondir = $(datadir)/bash-completion/completions
completion_DATA = etc/completions/copytune
EXTRA_DIST += etc/copytune.bash
CLEANFILES += $(completion_DATA)

etc/completions/copytune: etc/copytune.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $(srcdir)/etc/copytune.bash >$@
