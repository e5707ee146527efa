# Builds the parser alone, as $(BUILD)/libmi_parser.a. Its one public header is mi_parser.h.

BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g

OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard *.c))
LIBRARY := $(BUILD)/libmi_parser.a

.PHONY: all install clean
.DELETE_ON_ERROR:

all: $(LIBRARY)

$(LIBRARY): $(OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: %.c $(wildcard *.h)
	@mkdir -p $(@D)
	$(CC) -std=c11 -Wall -Wextra -Wpedantic -fPIC $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

install: all
	install -D -m 644 $(LIBRARY) "$(DESTDIR)$(PREFIX)/lib/libmi_parser.a"
	install -D -m 644 mi_parser.h "$(DESTDIR)$(PREFIX)/include/mi_parser.h"

clean:
	rm -f $(OBJECTS) $(LIBRARY)
	@rmdir $(BUILD) 2>/dev/null || true
