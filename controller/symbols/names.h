/* From the names in symbol tables to those that programmers wrote. */
#ifndef SYMBOLS_NAMES_H
#define SYMBOLS_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* The length of NAME without the suffixes that compilers add, such as ".isra.0". */
size_t name_stem_length(const char *name);

/* Whether NAME is a part split off a function (.cold, .part), which its callers do not enter. */
bool name_is_piece(const char *name);

bool name_is_mangled(const char *name);

/* NAME demangled, with no suffix, internal prefix, parameters or hash. The caller frees it. */
char *name_public(const char *name);

/* The same, with C++ parameters. */
char *name_with_parameters(const char *name);

/* How internal an alias looks: 0 for malloc, more for tc_malloc and __libc_malloc. */
size_t name_obscurity(const char *name);

#endif
