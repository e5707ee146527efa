/* Folded stacks have no mark of their own, and their frames may hold any other format's words. */
#ifndef IMPORT_FOLDED_H
#define IMPORT_FOLDED_H

#include "import/source.h"

/* Whether every line of HEAD is a stack and a count, and some have several frames. */
bool folded_is_certain(struct span head);

#endif
