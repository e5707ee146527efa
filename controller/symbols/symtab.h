/* All the symbols of a module in one table: dynamic, static, and from its debug files. */
#ifndef SYMBOLS_SYMTAB_H
#define SYMBOLS_SYMTAB_H

#include "symbols/internal.h"

/* Never NULL. DEBUG is a debug file that outlives the table, or NULL to look for one on disk.
 * Most callers want module_symtab(), which keeps the result. */
struct symtab *symtab_create(const struct module *module, Elf *elf, Elf *debug);
void symtab_destroy(struct symtab *symtab);

/* By address, and among aliases the most public name first. */
const struct symbol *symtab_symbols(const struct symtab *symtab, size_t *count);

const struct symbol *symtab_find(const struct symtab *symtab, const char *name);
bool symtab_imports(const struct symtab *symtab, const char *name);

/* Whether it has more than the dynamic symbols. */
bool symtab_is_full(const struct symtab *symtab);

/* The most public function whose size covers ADDRESS, or NULL. */
const struct symbol *symtab_function_at(const struct symtab *symtab, uint64_t address);

/* The most public of the last symbols at or below ADDRESS, whatever its size, or NULL. */
const struct symbol *symtab_preceding(const struct symtab *symtab, uint64_t address);

#endif
