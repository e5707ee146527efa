# `make lint`. Each file has a stamp, so a second run looks only at what has changed.
# LINT_ONLY='PREFIX...' narrows it to the paths that start so.

# Releases of these two disagree, and the code is kept clean for 14.
CLANG_FORMAT ?= $(or $(shell command -v clang-format-14),clang-format)
CLANG_TIDY ?= $(or $(shell command -v clang-tidy-14),clang-tidy)
SHELLCHECK ?= shellcheck

LINT := $(BUILD)/lint
narrowed = $(if $(LINT_ONLY),$(filter $(addsuffix %,$(LINT_ONLY)),$1),$1)

CODE := $(call narrowed,$(call below,controller mi-parser packaging tests examples scripts,%.c %.h %.cc %.cpp %.hpp))
UNITS := $(filter %.c %.cc %.cpp,$(CODE))
SCRIPTS = $(call narrowed,$(shell grep -rlIE '^.(!.*[/ ](ba)?sh\b| shellcheck shell=)' \
    .ci mi-parser scripts tests examples) $(call below,scripts tests examples,%.sh %.bash))

LINT_CC = $(CC)
LINT_FLAGS = $(LANGUAGE) $(WARNINGS)
$(LINT)/examples/% $(LINT)/scripts/%: LINT_FLAGS += $(XML_CFLAGS)
# Fixtures are odd on purpose, and are built with flags of their own.
$(LINT)/tests/fixtures/%.c.ok: LINT_FLAGS = -std=gnu11 -D_GNU_SOURCE -pthread -Wall -Wextra
$(LINT)/tests/fixtures/guards/%.c.ok: LINT_FLAGS += -Icontroller
$(LINT)/%.cc.ok $(LINT)/%.cpp.ok: LINT_CC = $(CXX)
$(LINT)/%.cc.ok $(LINT)/%.cpp.ok: LINT_FLAGS = -std=c++17 -pthread -Wall -Wextra

.PHONY: lint lint-format lint-shell lint-layers lint-code

lint:
	@$(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc)) --keep-going --output-sync \
	    lint-format lint-shell lint-layers lint-code

lint-layers:
	@echo "layers"
	@scripts/layers

lint-format:
	@echo "clang-format"
	@$(if $(CODE),$(CLANG_FORMAT) --dry-run --Werror $(CODE))

lint-shell:
	@echo "shellcheck"
	@$(if $(SCRIPTS),$(SHELLCHECK) --external-sources --source-path=SCRIPTDIR $(sort $(SCRIPTS)))

lint-code: $(UNITS:%=$(LINT)/%.ok)

# Some of the compiler's warnings need its optimiser. A third of the analyser's usual budget for
# each function keeps the whole lint to a few minutes.
$(LINT)/%.ok: % lint.mk $(wildcard .clang-tidy */.clang-tidy */*/.clang-tidy)
	@mkdir -p $(@D)
	@echo "lint $<"
	@$(LINT_CC) $(LINT_FLAGS) -O2 -Werror -MMD -MP -MT $@ -MF $(@:.ok=.d) -S -o /dev/null $<
	@$(CLANG_TIDY) --quiet $< -- $(LINT_FLAGS) -fno-caret-diagnostics \
	    -Xclang -analyzer-config -Xclang max-nodes=75000
	@touch $@

-include $(call below,$(LINT),%.c.d %.cc.d %.cpp.d)
