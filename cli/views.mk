# The commands that only look: query, show and report.
cli_copytune_SOURCES += \
	cli/phrase.c cli/phrase.h \
	cli/query.c cli/query.h \
	cli/query_explain.c \
	cli/query_gpu.c \
	cli/report.c cli/report/report.h \
	cli/report/axis.c cli/report/axis.h \
	cli/report/comparison.c \
	cli/report/conclusion.c \
	cli/report/curves.c \
	cli/report/map.c \
	cli/report/markup.c cli/report/markup.h \
	cli/report/overview.c \
	cli/report/page.c \
	cli/report/plot.c cli/report/plot.h \
	cli/report/study.c \
	cli/report/style.c \
	cli/report/tables.c \
	cli/show.c cli/show.h \
	cli/show_json.c \
	cli/show_prometheus.c \
	cli/show_survey.c \
	cli/show_text.c \
	cli/spans.c cli/spans.h

dist_man_MANS += docs/copytune.1

# bash-completion loads a file by the name of its command.
completiondir = $(datadir)/bash-completion/completions
completion_DATA = etc/completions/copytune
EXTRA_DIST += etc/copytune.bash
CLEANFILES += $(completion_DATA)

etc/completions/copytune: etc/copytune.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $(srcdir)/etc/copytune.bash >$@

# The README's plot: copytune report tests/recordings/h100-cuda-13.2.csv --output docs/h100-d2d.svg
picturedir = $(docdir)/docs
dist_picture_DATA = docs/h100-d2d.svg
