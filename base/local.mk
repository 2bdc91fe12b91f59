noinst_LTLIBRARIES += base/libbase.la
base_libbase_la_SOURCES = \
	base/array.h base/clock.h base/macros.h \
	base/error.c base/error.h \
	base/field.c base/field.h \
	base/format.c base/format.h \
	base/input.c base/input.h \
	base/output.c base/output.h \
	base/phrase.c base/phrase.h \
	base/quantity.c base/quantity.h \
	base/text.c base/text.h \
	base/warning.c base/warning.h \
	base/words.c base/words.h \
	base/yaml_tree.c base/yaml_tree.h
base_libbase_la_LIBADD = $(YAML_LIBS)
