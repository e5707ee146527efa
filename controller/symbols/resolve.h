/* From what the user typed after -f to the addresses that it means in a process. */
#ifndef SYMBOLS_RESOLVE_H
#define SYMBOLS_RESOLVE_H

#include "base/buffer.h"
#include "symbols/space.h"

struct entry_point {
    struct module *module;
    uint64_t bias;
    uint64_t address; /* in the process */
    char *name;       /* for the leaf frame: the name that matched, demangled */
    bool is_start;    /* the first instruction of a function; false only for MODULE+0xOFFSET */
};

/* A zeroed struct entry_points is empty. No address is in it twice. */
struct entry_points {
    struct entry_point *items;
    size_t count;
    size_t capacity;
    bool awaits_ifunc; /* an IFUNC matched, and the process has not yet chosen its implementation */
};

void entry_points_clear(struct entry_points *points);

/* Whether WHAT has the form FILE:LINE, which gdb resolves. If so *FILE_LENGTH and *LINE are set. */
bool resolve_is_line(const char *what, size_t *file_length, unsigned *line);

/* Replace FOUND with what WHAT means in the modules loaded now, trying in turn an exact name,
 * MODULE+0xOFFSET, MODULE:NAME and a glob. Finding nothing is no error, since a library may come
 * later. It fails if WHAT can never be right, such as an offset outside its module's code. */
bool resolve_function(struct space *space, const struct memory *memory, const char *what,
                      struct entry_points *found, struct error *err);

/* After finding nothing: append to ADVICE a clause that helps, or nothing. For example "did you
 * mean xmlNewText?", that the module is not loaded, or that the function exists only inlined. */
void resolve_advise(struct space *space, const char *what, struct buffer *advice);

#endif
