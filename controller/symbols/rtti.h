/* Names the dynamic type of a C++ object from its vtable pointer, by the Itanium ABI. */
#ifndef SYMBOLS_RTTI_H
#define SYMBOLS_RTTI_H

#include "symbols/space.h"

/* Whether the module may have C++ classes. It reads only the file, and only once. */
bool rtti_is_possible(struct module *module);

/* The module in which POINTER could be a vtable pointer, or NULL. It reads nothing. */
const struct loaded_module *rtti_find_module(const struct space *space, uint64_t pointer);

/* The type of a complete object that starts with POINTER, for the caller to free; NULL if that is
 * not a primary vtable's. What MEMORY will not give, and all that is read-only, comes from files.
 */
char *rtti_name(const struct space *space, const struct memory *memory, uint64_t pointer);

#endif
