# COPYTUNE_BINDINGS: where other projects' builds will look for copytune.
AC_DEFUN([COPYTUNE_BINDINGS], [
PKG_INSTALLDIR
AC_SUBST([cmakedir], ['${libdir}/cmake/copytune'])
])
