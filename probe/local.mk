# Samples and the fit, which need no GPU.
noinst_LTLIBRARIES += probe/libfit.la
probe_libfit_la_SOURCES = \
	probe/contest.c probe/contest.h \
	probe/csv.c probe/csv.h \
	probe/fit.c probe/fit.h \
	probe/fit_ranges.c \
	probe/fit_threshold.c \
	probe/grid.c probe/grid.h \
	probe/samples.c probe/samples.h \
	probe/samples_read.c \
	probe/samples_row.c probe/samples_row.h \
	probe/segment.c probe/segment.h \
	probe/verdict.c probe/verdict.h
probe_libfit_la_LIBADD = -lm

noinst_LTLIBRARIES += probe/libmeasure.la
probe_libmeasure_la_SOURCES = \
	probe/agenda.c probe/agenda.h \
	probe/audit.c probe/audit.h \
	probe/host.c probe/host.h \
	probe/inventory.c probe/inventory.h \
	probe/kernels.h \
	probe/nvml.c probe/nvml.h \
	probe/observe.c probe/observe.h \
	probe/rig.c probe/rig.h \
	probe/session.c probe/session.h \
	probe/sweep.c probe/sweep.h \
	probe/timing.c probe/timing.h \
	probe/trial.c probe/trial.h
nodist_probe_libmeasure_la_SOURCES = probe/kernels.image.c
probe_libmeasure_la_LIBADD = copy/libstrategies.la

probe/kernels.fatbin: probe/kernels.h
EXTRA_DIST += probe/kernels.cu
CLEANFILES += probe/kernels.fatbin probe/kernels.image.c

dist_man_MANS += docs/copytune-samples.5
