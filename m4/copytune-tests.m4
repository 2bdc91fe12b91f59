# COPYTUNE_TESTS: finds what "make check" needs. The rest builds without it.
AC_DEFUN([COPYTUNE_TESTS], [
AC_ARG_VAR([PYTHON], [a Python with pytest, pytest-xdist and PyYAML, for the tests])
AC_CACHE_CHECK([for a Python with pytest, pytest-xdist and PyYAML], [copytune_cv_python], [
	copytune_cv_python=no
	for candidate in $PYTHON /usr/bin/python3 python3; do
		if "$candidate" -c 'import pytest, xdist, yaml' 2>/dev/null; then
			copytune_cv_python=$candidate
			break
		fi
	done
])
PYTHON=$copytune_cv_python

tests_summary=yes
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [tests_summary="no, for want of cmocka"])
AS_IF([test "$PYTHON" = no], [tests_summary="no, for want of pytest, pytest-xdist and PyYAML"])
AM_CONDITIONAL([HAVE_TEST_TOOLS], [test "$tests_summary" = yes])
])
