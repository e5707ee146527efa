# make install, uninstall, deb, dist and portable. docs/install.md describes them.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
BASH_COMPLETION_DIR ?= $(PREFIX)/share/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(PREFIX)/share/zsh/site-functions
STRIP ?= strip

PORTABLE := $(BUILD)/bpsample-portable
SOURCE_ARCHIVE := $(BUILD)/bpsample-$(VERSION).tar.gz
PACKAGING_OUTPUTS := mi-parser bpsample-portable bpsample-*.tar.gz bpsample_*.deb

ifeq ($(SANITIZE),1)
ifneq ($(filter deb portable,$(MAKECMDGOALS)),)
$(error a sanitized build cannot be packaged; leave out SANITIZE=1)
endif
endif

.PHONY: library install uninstall deb dist portable

# Installing

quote = '$(subst ','\'',$1)'
TO_PROGRAM = $(call quote,$(DESTDIR)$(BINDIR)/bpsample)
TO_MANUAL = $(call quote,$(DESTDIR)$(MANDIR)/man1/bpsample.1)
TO_BASH = $(call quote,$(DESTDIR)$(BASH_COMPLETION_DIR)/bpsample)
TO_ZSH = $(call quote,$(DESTDIR)$(ZSH_COMPLETION_DIR)/_bpsample)
IN_LIBRARY = -f mi-parser/GNUmakefile BUILD=$(BUILD)/mi-parser

# Part of `all`, so that `sudo make install` leaves nothing of root's in the build folder.
ifneq ($(SANITIZE),1)
all: library
endif

library:
	@$(MAKE) $(IN_LIBRARY)

install: $(OUT)/bpsample library
	install -D -m 755 $(OUT)/bpsample $(TO_PROGRAM)
	install -D -m 644 docs/bpsample.1 $(TO_MANUAL)
	install -D -m 644 scripts/completion/bpsample.bash $(TO_BASH)
	install -D -m 644 scripts/completion/_bpsample $(TO_ZSH)
	@$(MAKE) $(IN_LIBRARY) install

uninstall:
	rm -f $(TO_PROGRAM) $(TO_MANUAL) $(TO_BASH) $(TO_ZSH)
	@$(MAKE) $(IN_LIBRARY) uninstall

# The Debian package

deb: $(OUT)/bpsample
	STRIP=$(call quote,$(STRIP)) scripts/build-deb $< $(VERSION) $(BUILD)

# The source archive, which is made without git, so that a copy of it can make one too

dist:
	@mkdir -p $(BUILD)
	tar --create --gzip --file=$(SOURCE_ARCHIVE) --transform='s,^,bpsample-$(VERSION)/,S' \
	    --sort=name --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX \
	    --exclude=build --exclude=node_modules --exclude='bpsample.data*' --exclude-backups \
	    GNUmakefile $(sort $(wildcard *.mk *.md .ci .clang-format .clang-tidy .gitignore)) \
	    controller docs examples mi-parser packaging scripts tests
	@echo $(SOURCE_ARCHIVE)

# The portable executable. Only the C library stays shared: a static one could not load Zydis or
# the debuginfod client.

# $(call library_file,NAME): its path, if the linker can find it.
library_file = $(filter /%,$(shell $(CC) $(CFLAGS) -print-file-name=$1))
need_library = $(or $(call library_file,$1), \
    $(error make portable needs $1; docs/install.md names the packages))

# libdw needs bzip2, and some builds of it zstd.
PORTABLE_STATIC = $(foreach name,$(filter-out -lm -lZydis,$(LIBRARIES)) -lbz2, \
    $(call need_library,$(name:-l%=lib%.a))) $(call library_file,libzstd.a)

# Debian has no static Zydis, so the shared one is carried as data, and loaded from memory.
ifneq ($(filter -lZydis,$(LIBRARIES)),)
PORTABLE_ZYDIS = -DZYDIS='"$(call need_library,libZydis.so)"' \
    packaging/carried_zydis.c packaging/embed.S -ldl
endif

portable: $(OUT)/obj/$(MAIN:.c=.o) $(ARCHIVE)
	$(COMPILE) $(LDFLAGS) -o $(PORTABLE) $^ $(PORTABLE_ZYDIS) $(PORTABLE_STATIC) -lm $(LDLIBS)
	$(STRIP) --strip-debug $(PORTABLE)
	@echo "$(PORTABLE) needs gdb, and glibc $$(grep -aoE 'GLIBC_2\.[0-9]+' $(PORTABLE) | \
	    sort -V | tail -n 1 | cut -d_ -f2) or later"
