/* One ELF image, an executable or a library, apart from where any process has loaded it.
 *
 * Addresses here are the image's own (those that nm prints); a process adds its bias to them.
 *
 * Threads: one thread opens modules and calls this header, space.h, resolve.h and unwind.h.
 * One other thread may call symboliser.h on the same modules at the same time. */
#ifndef SYMBOLS_MODULE_H
#define SYMBOLS_MODULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct module;

struct symbol {
    const char *name; /* as in the file, less any @VERSION; lives as long as the module */
    uint64_t address;
    uint64_t size;    /* 0 if unknown */
    bool is_function; /* otherwise data */
    bool is_ifunc;
    bool is_exported; /* in the dynamic symbol table */
    bool is_global;   /* not local to one source file; weak symbols are global too */
    bool is_weak;
    bool is_old_version; /* NAME@VERSION, kept for old programs, and not the default */
};

/* Counts from 0 within a catalogue. */
uint32_t module_id(const struct module *module);

const char *module_path(const struct module *module);     /* as the target sees it */
const char *module_name(const struct module *module);     /* the last part of the path */
const char *module_build_id(const struct module *module); /* in hexadecimal; "" if none */

/* Whether its file has been overwritten in place. It then has no symbols and no bytes. Either
 * thread may ask. */
bool module_has_changed(const struct module *module);

/* The definition with exactly this (mangled) name, looking in the separate debug file too.
 * Prefers an exported symbol and its default version. NULL if there is none. */
const struct symbol *module_find_symbol(struct module *module, const char *name);

/* Whether the module needs a symbol with this name from another. */
bool module_imports(struct module *module, const char *name);

/* Every defined function and data symbol, by address. */
const struct symbol *module_symbols(struct module *module, size_t *count);

/* The bounds of the function that holds ADDRESS, from a sized symbol or else the unwind table. */
bool module_function_at(struct module *module, uint64_t address, uint64_t *start, uint64_t *end);

/* The bounds of the INDEXth executable segment. False when there are no more. */
bool module_code_range(const struct module *module, size_t index, uint64_t *start, uint64_t *end);

/* The file's bytes for [ADDRESS, ADDRESS + SIZE), or NULL if one segment does not hold them all. */
const uint8_t *module_bytes(struct module *module, uint64_t address, size_t size);

/* The e_machine of its ELF header, and the size of a pointer. */
unsigned module_machine(const struct module *module);
size_t module_word_size(const struct module *module);

/* Whether the dynamic linker writes into the module's code (DT_TEXTREL). */
bool module_has_text_relocations(const struct module *module);

#endif
