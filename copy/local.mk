include_HEADERS += copy/copytune_cuda.h
EXTRA_DIST += copy/libcopytune-cuda.sym

# The strategies, which the shared library runs and the probe times.
noinst_LTLIBRARIES += copy/libstrategies.la
copy_libstrategies_la_SOURCES = \
	copy/cuda_abi.h copy/table.h \
	copy/driver.c copy/driver.h
