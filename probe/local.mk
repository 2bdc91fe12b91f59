# Samples and the fit, which need no GPU.
noinst_LTLIBRARIES += probe/libfit.la
probe_libfit_la_SOURCES = \
	probe/contest.c probe/contest.h \
	probe/fit.c probe/fit.h probe/fit_ranges.c probe/fit_threshold.c \
	probe/segment.c probe/segment.h \
	probe/grid.c probe/grid.h \
	probe/samples.c probe/samples.h
probe_libfit_la_LIBADD = -lm

noinst_LTLIBRARIES += probe/libmeasure.la
probe_libmeasure_la_SOURCES = \
	probe/host.c probe/host.h \
	probe/inventory.c probe/inventory.h \
	probe/nvml.c probe/nvml.h
probe_libmeasure_la_LIBADD = copy/libstrategies.la
