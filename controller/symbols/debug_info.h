/* A module's DWARF, wherever it is kept. Each struct debug_info belongs to one thread. */
#ifndef SYMBOLS_DEBUG_INFO_H
#define SYMBOLS_DEBUG_INFO_H

#include "symbols/internal.h"

#include <elfutils/libdw.h>

struct debug_info {
    Dwarf *dwarf; /* NULL if there is none */
    Dwarf *shared_dwarf;
    struct image file, shared_file; /* FILE is closed if the DWARF is in the module itself */
};

struct debug_limits {
    uint64_t size;  /* ignore a .debug_info that takes more of its file than this */
    bool may_fetch; /* from debuginfod */
};

/* ELF is the calling thread's handle on the module. */
void debug_info_open(struct debug_info *info, const struct module *module, Elf *elf,
                     struct debug_limits limits);
void debug_info_close(struct debug_info *info);

/* The public, qualified name of a function or of an inlined call, for the caller to free.
 * NULL if it has none. */
char *debug_info_function_name(Dwarf_Die *function);

/* Whether a function called NAME was inlined somewhere. Gives up at DEADLINE. */
bool debug_info_has_inlined(const struct debug_info *info, const char *name, uint64_t deadline);

#endif
