/* Finding the files that hold what was stripped from a module. Each one is verified, and opening
 * one decompresses no DWARF. ELF is the calling thread's handle on the module. */
#ifndef SYMBOLS_DEBUG_FILE_H
#define SYMBOLS_DEBUG_FILE_H

#include "symbols/internal.h"

/* By build id, then by debug link. If PATH is not NULL, it gets a string for the caller to free. */
bool debug_file_open(struct image *image, const struct module *module, Elf *elf, char **path);

/* The symbols that Fedora and its kin compress into .gnu_debugdata. */
bool debug_file_open_embedded(struct image *image, Elf *elf);

/* The file of shared DWARF, made by dwz, that the file at REFERRER calls NAME. */
bool debug_file_open_shared(struct image *image, const struct module *module, const char *referrer,
                            const char *name, const struct build_id *id);

/* Ask debuginfod, if DEBUGINFOD_URLS is set. This can take long. */
bool debug_file_fetch(struct image *image, const struct build_id *id);

#endif
