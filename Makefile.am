# Each folder's local.mk adds its own targets to the lists below.

ACLOCAL_AMFLAGS = -I m4
AM_MAKEFLAGS = --no-print-directory

AM_CPPFLAGS = -include $(top_builddir)/config.h -I$(top_srcdir) \
	-DCT_SYSCONFDIR='"$(sysconfdir)"' $(YAML_CFLAGS)
AM_CFLAGS = -std=c11 $(WARNING_CFLAGS) -ffunction-sections -fdata-sections
AM_LDFLAGS = -Wl,--gc-sections -Wl,--as-needed -Wl,--enable-new-dtags

# The libraries keep state that other threads may be reading, so dlclose leaves them loaded.
library_ldflags = $(AM_LDFLAGS) -Wl,-z,nodelete

bin_PROGRAMS =
sbin_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
include_HEADERS =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE bootstrap build-aux/draw-gains.py build-aux/find-nvcc build-aux/make-wheel \
	build-aux/need-packages debian

include base/local.mk
include policy/local.mk
include copy/local.mk
include run/local.mk
include probe/local.mk
include cli/local.mk
include daemon/local.mk
include etc/local.mk
include bindings/local.mk
include python/local.mk
include docs/local.mk
include tests/local.mk
include tests/standin/local.mk
include tests/run/local.mk
include tests/gpu/local.mk
