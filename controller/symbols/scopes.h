/* From an address to the DWARF entries around it.
 *
 * libdw's own searches need .debug_aranges, which clang leaves out, and walk a whole compilation
 * unit for each address. This indexes the units once, and each unit's functions on first use. */
#ifndef SYMBOLS_SCOPES_H
#define SYMBOLS_SCOPES_H

#include "symbols/internal.h"

#include <elfutils/libdw.h>

enum {
    INLINE_LIMIT = 256
};

struct scopes {
    Dwarf_Die unit;
    Dwarf_Die functions[INLINE_LIMIT]; /* the real function, then ever deeper inlined calls */
    size_t count;
};

struct scope_index;

/* DWARF may be NULL, which gives an empty index. Both must outlive it. */
struct scope_index *scope_index_create(const struct module *module, Dwarf *dwarf);
void scope_index_destroy(struct scope_index *index);

/* False if no unit covers ADDRESS. A unit may describe no function there. */
bool scope_index_find(struct scope_index *index, uint64_t address, struct scopes *scopes);

#endif
