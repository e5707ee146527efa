/* The DWARF expressions that occur in call frame information. libdw parses them, and has no public
 * way to evaluate one. */
#ifndef SYMBOLS_EXPRESSION_H
#define SYMBOLS_EXPRESSION_H

#include "symbols/unwind.h"

#include <elfutils/libdw.h>

struct expression_scope {
    const struct registers *registers;
    const struct memory *memory;
    uint64_t frame_address;
};

/* The number that OPS leave on the stack. *IS_VALUE is set if that is the wanted value itself,
 * and not its address. False for an unknown operation or unreadable memory. */
bool expression_evaluate(const Dwarf_Op *ops, size_t count, const struct expression_scope *scope,
                         uint64_t *result, bool *is_value);

#endif
