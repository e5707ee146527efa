# Each folder with a main.c is one program. They are built as a service would be: optimised, with
# debug information, and never sanitized. Tail calls are off, so that every caller has a frame.

# Its own headers are not ours to warn about.
XML_CFLAGS = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libxml-2.0))

EXAMPLES := $(patsubst %/main.c,$(BUILD)/%,$(wildcard examples/*/main.c))

$(BUILD)/examples/xml-text-leak: EXAMPLE_FLAGS = $(XML_CFLAGS) -lxml2
$(BUILD)/examples/expat-parser-leak: EXAMPLE_FLAGS = -lexpat
$(BUILD)/examples/who-holds-it: EXAMPLE_FLAGS = -pthread

FIXED_EXAMPLES := $(BUILD)/examples/session-leak-fixed
$(FIXED_EXAMPLES): EXAMPLE_FLAGS = -DFIXED

.PHONY: examples
examples: $(EXAMPLES) $(FIXED_EXAMPLES)

$(EXAMPLES): $(BUILD)/%: %/main.c
$(FIXED_EXAMPLES): $(BUILD)/%-fixed: %/main.c
$(EXAMPLES) $(FIXED_EXAMPLES): $(wildcard examples/common/*)
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE $(WARNINGS) -O2 -g -fno-optimize-sibling-calls \
	    -o $@ $(filter %.c,$^) $(EXAMPLE_FLAGS)

-include examples/*/*.mk
