/* How Valgrind's leak search found a block. An imported stack keeps its kind as its root frame, so
 * that every report and filter sees it. */
#ifndef PROFILE_LEAK_KIND_H
#define PROFILE_LEAK_KIND_H

#include <stdbool.h>

/* The gravest first. */
enum leak_kind {
    LEAK_DEFINITE,
    LEAK_INDIRECT,
    LEAK_POSSIBLE,
    LEAK_REACHABLE,
    LEAK_KIND_COUNT,
};

/* A set of kinds is an unsigned with these bits. */
#define LEAK_KIND_BIT(kind) (1U << (unsigned)(kind))
#define LEAK_KINDS_ALL (LEAK_KIND_BIT(LEAK_KIND_COUNT) - 1)

const char *leak_kind_name(enum leak_kind kind);   /* "definite", as --leak-kinds spells it */
const char *leak_kind_phrase(enum leak_kind kind); /* "definitely lost" */
const char *leak_kind_frame(enum leak_kind kind);  /* "[definitely lost]" */

/* The kind whose root frame is NAME; LEAK_KIND_COUNT if there is none. */
enum leak_kind leak_kind_of_frame(const char *name);

/* TEXT is "all", "none", or names with commas between them. */
bool leak_kinds_parse(const char *text, unsigned *kinds);

#endif
