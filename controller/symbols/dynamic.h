/* The dynamic section and its symbol table, found through program headers, so that an image
 * copied from memory serves as well as a file. */
#ifndef SYMBOLS_DYNAMIC_H
#define SYMBOLS_DYNAMIC_H

#include "symbols/internal.h"

/* Fill in MODULE->dynamic. BIAS is what the linker may have added to the addresses in it. */
void dynamic_read(struct module *module, uint64_t bias);

/* The string at OFFSET in the dynamic string table, or "". */
const char *dynamic_string(const struct module *module, uint64_t offset);

/* The dynamic symbol table, or NULL. *COUNT is set either way. */
Elf_Data *dynamic_symbols(const struct module *module, Elf *elf, size_t *count);

/* The address of an exported symbol, or 0, by a linear search that loads no symbol table. */
uint64_t dynamic_find(const struct module *module, const char *name);

#endif
