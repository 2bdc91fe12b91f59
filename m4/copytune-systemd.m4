# COPYTUNE_SYSTEMD: finds libsystemd for the daemon, and the folders for its unit and its user.
AC_DEFUN([COPYTUNE_SYSTEMD], [
AC_ARG_ENABLE([daemon], [AS_HELP_STRING([--disable-daemon],
	[do not build copytuned (default: build it where libsystemd is found)])])

# Not the folders that systemd.pc names: those would escape --prefix.
AC_ARG_WITH([systemdsystemunitdir], [AS_HELP_STRING([--with-systemdsystemunitdir=DIR],
	[where the unit goes (default: PREFIX/lib/systemd/system)])],
	[], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_ARG_WITH([sysusersdir], [AS_HELP_STRING([--with-sysusersdir=DIR],
	[where the sysusers file goes (default: PREFIX/lib/sysusers.d)])],
	[], [with_sysusersdir='${prefix}/lib/sysusers.d'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])
AC_SUBST([sysusersdir], [$with_sysusersdir])

daemon_summary=no
AS_IF([test "$enable_daemon" != no], [
	PKG_CHECK_MODULES([SYSTEMD], [libsystemd >= 239], [daemon_summary=yes], [
		AS_IF([test "$enable_daemon" = yes],
			[AC_MSG_ERROR([copytuned needs libsystemd 239 or later, with its headers])])
		daemon_summary="no, for want of libsystemd"
		AC_MSG_WARN([libsystemd was not found: copytuned and its service will not be built])
	])
])
AM_CONDITIONAL([HAVE_DAEMON], [test "$daemon_summary" = yes])
])
