# The fuzz targets. The suite links them like any of its helpers, with any compiler; `make fuzzer`
# links them with libFuzzer, in a build of its own. scripts/fuzz runs that.

FUZZ_MAIN := tests/fuzz/libfuzzer.c
FUZZ_CC ?= clang
SUPPORT_OBJECTS += $(patsubst %.c,$(OUT)/obj/%.o,$(filter-out $(FUZZ_MAIN),$(wildcard tests/fuzz/*.c)))

.PHONY: fuzzer

fuzzer:
	$(MAKE) BUILD=$(BUILD)/fuzz SANITIZE=1 CC=$(FUZZ_CC) CFLAGS='-g -fsanitize=fuzzer-no-link' \
	    $(BUILD)/fuzz/sanitize/fuzzer

$(OUT)/fuzzer: $(OUT)/obj/$(FUZZ_MAIN:.c=.o) $(SUPPORT_ARCHIVE) $(ARCHIVE)
	$(LINK) -fsanitize=fuzzer -Wl,--wrap=alloc_checked -o $@ $^ -lcmocka $(LIBRARIES) $(LDLIBS)
