bin_PROGRAMS += cli/copytune
cli_copytune_SOURCES = \
	cli/check.c \
	cli/command.c cli/command.h \
	cli/fit.c \
	cli/in_force.c cli/in_force.h \
	cli/json.c cli/json.h \
	cli/main.c \
	cli/phrase.c cli/phrase.h \
	cli/probe.c \
	cli/probe_worker.c cli/probe_worker.h \
	cli/progress.c cli/progress.h \
	cli/query.c cli/query.h \
	cli/query_explain.c \
	cli/query_gpu.c \
	cli/report.c \
	cli/report/axis.c cli/report/axis.h \
	cli/report/comparison.c \
	cli/report/conclusion.c \
	cli/report/curves.c \
	cli/report/map.c \
	cli/report/markup.c cli/report/markup.h \
	cli/report/overview.c \
	cli/report/page.c \
	cli/report/plot.c cli/report/plot.h \
	cli/report/report.h \
	cli/report/study.c \
	cli/report/style.c \
	cli/report/tables.c \
	cli/selection.c cli/selection.h \
	cli/show.c cli/show.h \
	cli/show_json.c \
	cli/show_prometheus.c \
	cli/show_survey.c \
	cli/show_text.c \
	cli/spans.c cli/spans.h \
	cli/summary.c cli/summary.h \
	cli/threshold.c \
	cli/verify.c
cli_copytune_LDADD = probe/libmeasure.la probe/libfit.la policy/libpolicy.la

dist_man_MANS += docs/copytune.1

# bash-completion loads a file by the name of its command.
completiondir = $(datadir)/bash-completion/completions
completion_DATA = etc/completions/copytune
EXTRA_DIST += etc/copytune.bash
CLEANFILES += $(completion_DATA)

etc/completions/copytune: etc/copytune.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $(srcdir)/etc/copytune.bash >$@
