# "make fuzz" runs each reader under libFuzzer, ASan and UBSan; "make fuzz-policy" runs one.
# A failing input is left in tests/fuzz/ of the build folder. Copy it to tests/fuzz/corpus/ in
# the source, all of which "make check" replays.
FUZZ_CC = clang
FUZZ_SECONDS = 600

EXTRA_DIST += tests/fuzz/corpus tests/fuzz/words.dict

fuzz_targets = fuzz-policy fuzz-config fuzz-samples fuzz-size
fuzz_sources = tests/fuzz/targets.c $(base_libbase_la_SOURCES) $(policy_liblookup_la_SOURCES) \
	$(policy_libstore_la_SOURCES) $(probe_libfit_la_SOURCES)

.PHONY: fuzz $(fuzz_targets)
fuzz: $(fuzz_targets)

$(fuzz_targets):
	$(AM_V_at)$(MKDIR_P) tests/fuzz/$@.corpus
	$(AM_V_GEN)cd $(srcdir) && $(FUZZ_CC) -std=c11 -g -O1 -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all -include $(abs_builddir)/config.h -I. \
		-DCT_SYSCONFDIR='"$(sysconfdir)"' -D$(@:fuzz-%=fuzz_%)=LLVMFuzzerTestOneInput \
		$$(printf '%s\n' $(fuzz_sources) | grep '\.c$$') $(YAML_CFLAGS) $(YAML_LIBS) -lm \
		-o $(abs_builddir)/tests/fuzz/$@
	tests/fuzz/$@ -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -artifact_prefix=tests/fuzz/$@- \
		-dict=$(srcdir)/tests/fuzz/words.dict -print_final_stats=1 tests/fuzz/$@.corpus \
		$(srcdir)/tests/fuzz/corpus $(srcdir)/tests/formats $(srcdir)/tests/inputs

.PHONY: clean-fuzz
clean-fuzz:
	rm -rf tests/fuzz/fuzz-*
clean-local: clean-fuzz
