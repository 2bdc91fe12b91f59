# The commands that only look: query, show and report.
cli_copytune_SOURCES += \
	cli/phrase.c cli/phrase.h \
	cli/query.c cli/query.h \
	cli/query_explain.c \
	cli/query_gpu.c \
	cli/show.c cli/show.h \
	cli/show_json.c \
	cli/show_prometheus.c \
	cli/show_survey.c \
	cli/show_text.c \
	cli/spans.c cli/spans.h
