# Builds the parser alone, as $(BUILD)/libmi_parser.a. Its one public header is mi_parser.h.
# install and uninstall honour PREFIX, LIBDIR, INCLUDEDIR and DESTDIR.

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
LIBRARY_VERSION := 0.1.0

BUILD ?= build
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
CFLAGS ?= -O2 -g

OBJECTS := $(patsubst $(HERE)%.c,$(BUILD)/%.o,$(wildcard $(HERE)*.c))
LIBRARY := $(BUILD)/libmi_parser.a

quote = '$(subst ','\'',$1)'
TO_LIBRARY = $(call quote,$(DESTDIR)$(LIBDIR)/libmi_parser.a)
TO_HEADER = $(call quote,$(DESTDIR)$(INCLUDEDIR)/mi_parser.h)
TO_PC = $(call quote,$(DESTDIR)$(LIBDIR)/pkgconfig/mi-parser.pc)

.PHONY: all install uninstall clean
.DELETE_ON_ERROR:

all: $(LIBRARY)

$(LIBRARY): $(OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: $(HERE)%.c $(wildcard $(HERE)*.h)
	@mkdir -p $(@D)
	$(CC) -std=c11 -Wall -Wextra -Wpedantic -fPIC $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# pkg-config splits its values as a shell does, so sed escapes the folders' names.
install: all
	install -D -m 644 $(LIBRARY) $(TO_LIBRARY)
	install -D -m 644 $(HERE)mi_parser.h $(TO_HEADER)
	install -D -m 644 /dev/null $(TO_PC)
	printf '%s\n' $(call quote,libdir=$(LIBDIR)) $(call quote,includedir=$(INCLUDEDIR)) '' \
	    'Name: mi-parser' 'Description: A push parser for the machine interface of gdb' \
	    'Version: $(LIBRARY_VERSION)' 'Cflags: -I$${includedir}' 'Libs: -L$${libdir} -lmi_parser' | \
	    sed '1,2s/[ "#'\''\\]/\\&/g' >$(TO_PC)

uninstall:
	rm -f $(TO_LIBRARY) $(TO_HEADER) $(TO_PC)

clean:
	rm -f $(OBJECTS) $(LIBRARY)
	@rmdir $(BUILD) 2>/dev/null || true
