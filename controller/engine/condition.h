/* What can be told about --if before gdb sees it. */
#ifndef ENGINE_CONDITION_H
#define ENGINE_CONDITION_H

#include "base/error.h"

/* Refuse an expression that would change the target, such as `n = 5` typed for `n == 5`. */
bool condition_check(const char *expression, struct error *err);

/* Whether it may name one of the program's variables, rather than only registers and numbers. */
bool condition_names_variables(const char *expression);

#endif
