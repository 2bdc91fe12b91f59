# The daemon, its service, and the configuration.

dist_man_MANS += docs/copytune.yaml.5
EXTRA_DIST += daemon/prepare etc/copytune.service.in etc/copytune.sysusers \
	tests/daemon/boot tests/daemon/on-gpu

# An edited configuration is neither replaced nor removed. The defaults are also kept where they
# can be compared with it.
dist_pkgdata_DATA = etc/copytune.yaml
installed_config = $(DESTDIR)$(sysconfdir)/copytune/copytune.yaml

install-data-local: install-config
uninstall-local: uninstall-config
.PHONY: install-config uninstall-config

install-config:
	$(MKDIR_P) "$(DESTDIR)$(sysconfdir)/copytune"
	test -e "$(installed_config)" || test -h "$(installed_config)" || \
		$(INSTALL_DATA) $(srcdir)/etc/copytune.yaml "$(installed_config)"

uninstall-config:
	if cmp -s $(srcdir)/etc/copytune.yaml "$(installed_config)"; then rm "$(installed_config)"; fi

if HAVE_DAEMON
sbin_PROGRAMS += daemon/copytuned
dist_man_MANS += docs/copytuned.8
daemon_copytuned_SOURCES = \
	daemon/access.c daemon/access.h \
	daemon/child.c daemon/child.h \
	daemon/log.c daemon/log.h \
	daemon/main.c \
	daemon/metrics.c daemon/metrics.h \
	daemon/outcome.c daemon/outcome.h \
	daemon/service.c daemon/service.h \
	daemon/settings.c daemon/settings.h \
	daemon/timer.c daemon/timer.h \
	daemon/watch.c daemon/watch.h
daemon_copytuned_CPPFLAGS = $(AM_CPPFLAGS) $(SYSTEMD_CFLAGS) -DCT_BINDIR='"$(bindir)"'
daemon_copytuned_LDADD = policy/libstore.la $(SYSTEMD_LIBS)

pkglibexec_SCRIPTS = daemon/prepare
systemdsystemunit_DATA = etc/copytune.service
sysusers_DATA = etc/copytune.conf
CLEANFILES += etc/copytune.service etc/copytune.conf

etc/copytune.service: etc/copytune.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) etc && sed -e 's|[@]sbindir@|$(sbindir)|' \
		-e 's|[@]pkglibexecdir@|$(pkglibexecdir)|' $(srcdir)/etc/copytune.service.in >$@

etc/copytune.conf: etc/copytune.sysusers
	$(AM_V_GEN)$(MKDIR_P) etc && cat $(srcdir)/etc/copytune.sysusers >$@
endif
