/* Whether a path on this machine leads to the file that a module was loaded from. */
#ifndef SYMBOLS_FILE_MATCH_H
#define SYMBOLS_FILE_MATCH_H

#include "symbols/module.h"

enum file_match {
    FILE_UNKNOWN, /* it cannot be opened, or has nothing to tell it by */
    FILE_SAME,
    FILE_DIFFERENT,
};

enum file_match file_match(const struct module *module, const char *path);

#endif
