include_HEADERS += bindings/copytune_optional.h
dist_man_MANS += docs/libcopytune.3 docs/libcopytune-cuda.3

pkgconfig_DATA = bindings/copytune.pc bindings/copytune-cuda.pc
cmake_DATA = bindings/copytune-config.cmake bindings/copytune-config-version.cmake
CLEANFILES += $(pkgconfig_DATA) $(cmake_DATA)

# The last expression writes pkg-config's folders in terms of ${prefix}, for --define-prefix.
$(pkgconfig_DATA) $(cmake_DATA): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) bindings && sed -e 's|@VERSION[@]|$(VERSION)|' \
		-e 's|@prefix[@]|$(prefix)|' -e 's|@libdir[@]|$(libdir)|' \
		-e 's|@includedir[@]|$(includedir)|' -e 's|@cmakedir[@]|$(cmakedir)|' \
		-e 's|dir=$(prefix)/|dir=$${prefix}/|' $< >$@.tmp && mv $@.tmp $@

EXTRA_DIST += $(pkgconfig_DATA:=.in) $(cmake_DATA:=.in) \
	examples/kv_swap.py examples/rmm/CMakeLists.txt examples/rmm/rmm_copy.cpp \
	examples/rmm/pinned_resource.hpp \
	bindings/LICENSE.libyaml bindings/wheel_hook.py tests/bindings
