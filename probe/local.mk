# Samples and the fit, which need no GPU.
noinst_LTLIBRARIES += probe/libfit.la
probe_libfit_la_SOURCES = \
	probe/fit/comparison.c probe/fit/comparison.h \
	probe/samples/csv.c probe/samples/csv.h \
	probe/fit/fit.c probe/fit/fit.h \
	probe/fit/keep.c \
	probe/fit/ranges.c \
	probe/fit/renew.c probe/fit/renew.h \
	probe/fit/times.c \
	probe/fit/threshold.c \
	probe/fit/grid.c probe/fit/grid.h \
	probe/samples/samples.c probe/samples/samples.h \
	probe/samples/read.c \
	probe/samples/row.c probe/samples/row.h \
	probe/verify/verdict.c probe/verify/verdict.h
probe_libfit_la_LIBADD = -lm

noinst_LTLIBRARIES += probe/libmeasure.la
probe_libmeasure_la_SOURCES = \
	probe/measure/agenda.c probe/measure/agenda.h \
	probe/verify/recheck.c probe/verify/recheck.h \
	probe/verify/verify.c probe/verify/verify.h \
	probe/measure/host.c probe/measure/host.h \
	probe/measure/host_threads.c probe/measure/host_threads.h \
	probe/measure/inventory.c probe/measure/inventory.h \
	probe/measure/kernels.h \
	probe/measure/link.c probe/measure/link.h \
	probe/measure/load.c probe/measure/load.h \
	probe/measure/missing.c probe/measure/missing.h \
	probe/measure/nvml.c probe/measure/nvml.h \
	probe/measure/observe.c probe/measure/observe.h \
	probe/measure/race.c probe/measure/race.h \
	probe/measure/rates.c probe/measure/rates.h \
	probe/measure/rig.c probe/measure/rig.h \
	probe/measure/session.c probe/measure/session.h \
	probe/measure/shapes.c probe/measure/shapes.h \
	probe/measure/staging.c probe/measure/staging.h \
	probe/measure/sweep.c probe/measure/sweep.h \
	probe/measure/timing.c probe/measure/timing.h \
	probe/measure/trial.c probe/measure/trial.h
nodist_probe_libmeasure_la_SOURCES = probe/measure/kernels.image.c
probe_libmeasure_la_LIBADD = copy/libstrategies.la

probe/measure/kernels.fatbin: probe/measure/kernels.h
EXTRA_DIST += probe/measure/kernels.cu
CLEANFILES += probe/measure/kernels.fatbin probe/measure/kernels.image.c

dist_man_MANS += docs/copytune-samples.5
