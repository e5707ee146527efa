/* Which implementation of an indirect function a process has chosen, learnt without calling it. */
#ifndef SYMBOLS_IFUNC_H
#define SYMBOLS_IFUNC_H

#include "symbols/space.h"

/* The address in the process of the code behind SYMBOL, an IFUNC of OWNER. It is 0 if no
 * relocation that the linker has applied so far shows it. */
uint64_t ifunc_implementation(const struct space *space, const struct memory *memory,
                              const struct loaded_module *owner, const struct symbol *symbol);

#endif
