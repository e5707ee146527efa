/* The code of a process that is gone, of which only a line of its maps and some return addresses
 * are known. With no build id to go by, a file is judged by whether those addresses fit it. */
#ifndef SYMBOLS_BYGONE_H
#define SYMBOLS_BYGONE_H

#include "symbols/space.h"
#include "target/maps.h"

#include <sys/stat.h>

struct bygone {
    struct module *module; /* the catalogue's */
    uint64_t bias;
    struct stat status; /* of the file */
};

/* Open MAPPING's file, if it is a regular one whose code fits the mapping and ADDRESSES.
 * The error is a predicate, such as "is not an ELF file". */
bool bygone_open(struct bygone *code, struct catalogue *catalogue, const struct mapping *mapping,
                 const uint64_t *addresses, size_t count, struct error *err);

/* Whether a call can return to ADDRESS, which is the module's own. */
bool bygone_follows_call(struct module *module, uint64_t address);

/* Whether the function SYMBOL has a direct jump to the function that holds ADDRESS. */
bool bygone_jumps_to(struct module *module, const char *symbol, uint64_t address);

#endif
