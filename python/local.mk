# The package's extension. "make install" leaves it out, and bindings/wheel_hook.py takes it.
if HAVE_PYTHON_HEADERS
noinst_LTLIBRARIES += python/_native.la
endif
python__native_la_SOURCES = \
	python/native/blocks.c python/native/blocks.h \
	python/native/dlpack_abi.h \
	python/native/exports.c python/native/exports.h \
	python/native/keep.c python/native/keep.h \
	python/native/module.c \
	python/native/python.h \
	python/native/reader.c python/native/reader.h \
	python/native/schedule.c python/native/schedule.h \
	python/native/submit.c python/native/submit.h \
	python/native/view.c python/native/view.h
python__native_la_CPPFLAGS = $(AM_CPPFLAGS) $(PYTHON_CFLAGS:-I%=-isystem %)
python__native_la_LIBADD = copy/libbatch.la
# With no -rpath, libtool would make an archive of it.
python__native_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -rpath $(libdir) \
	-Wl,--version-script=$(srcdir)/python/native/native.sym

EXTRA_DIST += pyproject.toml python/native/native.sym \
	$(wildcard $(addprefix $(srcdir)/python/,copytune/*.py* copytune/py.typed tests/*.py))
