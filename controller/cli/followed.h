/* The values of --alloc and --free. */
#ifndef CLI_FOLLOWED_H
#define CLI_FOLLOWED_H

#include "cli/options.h"

bool followed_add_alloc(struct options *options, const char *value, struct error *err);
bool followed_add_free(struct options *options, const char *value, struct error *err);

#endif
