/* The names of C++ and Rust symbols, from libiberty. */
#ifndef BASE_DEMANGLE_H
#define BASE_DEMANGLE_H

#include <stdbool.h>

#define DEMANGLE_MOST_BYTES 65536

/* NAME as its source spells it, without a return type or ABI tags; the caller frees it. NULL if it
 * is not mangled, or would grow beyond DEMANGLE_MOST_BYTES. */
char *demangle(const char *name, bool with_parameters);

/* Take each "[abi:TAG]" out of a demangled NAME. */
void demangle_remove_tags(char *name);

#endif
