# COPYTUNE_BINDINGS: where other projects' builds will look for copytune, and Python's headers.
AC_DEFUN([COPYTUNE_BINDINGS], [
PKG_INSTALLDIR
AC_SUBST([cmakedir], ['${libdir}/cmake/copytune'])
PKG_CHECK_MODULES([PYTHON], [python3 >= 3.10], [python_summary=yes],
	[python_summary="no, for want of Python's headers"])
AM_CONDITIONAL([HAVE_PYTHON_HEADERS], [test "$python_summary" = yes])
])
