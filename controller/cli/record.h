/* A run with a target, from the parsed options to the exit status. */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

#include "cli/options.h"

int record_main(const struct options *options);

#endif
