/* Which functions and modules a typed name stands for. For the first thread only. */
#ifndef SYMBOLS_MATCH_H
#define SYMBOLS_MATCH_H

#include "symbols/internal.h"

/* The functions of MODULE that PATTERN names, as indexes into module_symbols(), in order.
 * Pieces of functions are left out. The answer is kept for as long as the module. */
const size_t *match_functions(struct module *module, const char *pattern, bool is_glob,
                              size_t *count);

/* The public name of the INDEXth symbol, kept for as long as the module. */
const char *match_public_name(struct module *module, size_t index);

void match_cache_destroy(struct match_cache *cache);

/* Whether NAME is the module's path, file name or soname, or one of them without its version. */
bool match_module(const struct module *module, const char *name);

/* Split MODULE:NAME or MODULE+0xOFFSET. They return MODULE, for the caller to free, or NULL if
 * WHAT has another form. */
char *match_split_name(const char *what, const char **name);
char *match_split_offset(const char *what, uint64_t *offset);

bool match_is_glob(const char *pattern);

#endif
