# make            build $(BUILD)/bpsample
# make check      run every test, with the plain build and with the sanitized one
# make lint       formatting, clang-tidy, shellcheck, and warnings as errors
# make examples   build the leaky services into $(BUILD)/examples
# make install    honours PREFIX and DESTDIR, as does uninstall
# make deb, make dist, make portable: a package, a source archive, and one executable to copy
#
# BUILD=DIR chooses the build folder. SANITIZE=1 builds with ASan and UBSan in $(BUILD)/sanitize.

VERSION := 0.1.0

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

ifeq ($(strip $(BUILD)),)
$(error BUILD must name a folder)
endif

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
    -Wmissing-prototypes -Wold-style-definition -Wformat=2 -Wvla -Wundef -Wwrite-strings \
    -Wpointer-arith -Wimplicit-fallthrough
LANGUAGE := -std=c11 -D_GNU_SOURCE -pthread -Icontroller -Imi-parser \
    -DBPSAMPLE_VERSION='"$(VERSION)"'
LIBRARIES := -ldw -lelf -liberty -ljansson -lexpat -lz -llzma -lm

# OUT holds what depends on SANITIZE. Fixtures and examples do not, and stay in BUILD.
ifeq ($(SANITIZE),1)
OUT := $(BUILD)/sanitize
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -O1
else
OUT := $(BUILD)
SANITIZERS :=
endif

COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZERS)
LINK = $(CC) -pthread $(CFLAGS) $(SANITIZERS) $(LDFLAGS)

# $(call below,FOLDERS,PATTERNS): the matching files at any depth.
below = $(sort $(foreach entry,$(wildcard $(addsuffix /*,$1)), \
    $(filter $2,$(entry)) $(call below,$(entry),$2)))

MAIN := controller/cli/main.c
SOURCES := $(filter-out $(MAIN),$(call below,controller,%.c)) $(wildcard mi-parser/*.c)
include controller/engine/gate/gate.mk
include controller/report/page/page.mk
OBJECTS := $(SOURCES:%.c=$(OUT)/obj/%.o) $(EXTRA_OBJECTS)
ARCHIVE := $(OUT)/libbpsample.a

UNIT_SOURCES := $(wildcard tests/unit/*.c)
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(OUT)/%)
SUPPORT_OBJECTS := $(patsubst %.c,$(OUT)/obj/%.o,$(wildcard tests/unit/*/*.c))
SUPPORT_ARCHIVE := $(OUT)/libsupport.a
include tests/fuzz/fuzz.mk

# When only unit programs are asked for, a source that does not compile is left out of the
# archives, so that one module can be tested while another is being rewritten.
ifneq ($(MAKECMDGOALS),)
ifeq ($(filter-out $(UNIT_PROGRAMS),$(MAKECMDGOALS)),)
$(OBJECTS) $(SUPPORT_OBJECTS): ON_FAILURE = || { rm -f $@; echo "leaving out $<" >&2; }
endif
endif

# $(call remember,TEXT): a recipe that touches its target only when TEXT has changed.
remember = @mkdir -p $(@D); text='$(subst ','\'',$1)'; \
    [ "$$text" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$text" >$@

.PHONY: all check test-programs fixtures clean FORCE

all: $(OUT)/bpsample

$(OUT)/obj/flags: FORCE
	$(call remember,$(COMPILE) $(LINK) $(LDLIBS))

$(OUT)/obj/members: FORCE
	$(call remember,$(OBJECTS) $(SUPPORT_OBJECTS))

$(OUT)/obj/%.o: %.c $(OUT)/obj/flags
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $< $(ON_FAILURE)

# Members are appended, never replaced, because files in different folders share names.
$(ARCHIVE): $(OBJECTS)
$(SUPPORT_ARCHIVE): $(SUPPORT_OBJECTS)
$(ARCHIVE) $(SUPPORT_ARCHIVE): $(OUT)/obj/members
	@rm -f $@
	@$(AR) qcs $@ $$(for object in $(filter %.o,$^); do [ ! -f $$object ] || echo $$object; done)

$(OUT)/bpsample: $(OUT)/obj/$(MAIN:.c=.o) $(ARCHIVE)
	$(LINK) -o $@ $^ $(LIBRARIES) $(LDLIBS)

$(UNIT_PROGRAMS): $(OUT)/%: $(OUT)/obj/%.o $(SUPPORT_ARCHIVE) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lcmocka $(LIBRARIES) $(LDLIBS)

FIXTURES :=
-include tests/fixtures/fixtures.mk
-include examples/examples.mk
-include lint.mk
include packaging/packaging.mk

fixtures: $(FIXTURES)

test-programs: all $(UNIT_PROGRAMS)

# TESTS='PATTERN...' runs only the tests whose names match.
check: fixtures examples
	$(MAKE) SANITIZE=0 test-programs
	$(MAKE) SANITIZE=1 test-programs
	@set -f; tests/run --build $(BUILD) --both $(TESTS)

# BUILD may be a folder that holds other things, so only what the build makes is removed.
clean:
	$(if $(shell [ $(BUILD) -ef . ] && echo same),$(error BUILD is the source folder))
	rm -rf $(addprefix $(BUILD)/,bpsample libbpsample.a libsupport.a obj sanitize lint fuzz examples tests \
	    $(PACKAGING_OUTPUTS))
	@rmdir $(BUILD) 2>/dev/null || true
	$(MAKE) -C mi-parser BUILD=build clean

-include $(call below,$(OUT)/obj,%.d)
