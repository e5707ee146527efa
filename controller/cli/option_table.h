/* Every option but the reports, which report/report.h lists. Parsing and --help both read this. */
#ifndef CLI_OPTION_TABLE_H
#define CLI_OPTION_TABLE_H

#include "cli/options.h"

enum option_use {
    USE_TARGET,    /* names the target */
    USE_REMOTE,    /* needs --remote */
    USE_RECORDING, /* needs a target */
    USE_REPORT,    /* needs a report */
    USE_FRAMES,    /* needs a report that shows frames */
    USE_CHARGES,   /* needs a report that charges a frame */
    USE_GENERAL,
};

struct option_row {
    const char *name;  /* without its dashes */
    char letter;       /* 0 if there is none */
    const char *value; /* its name in the help; NULL for a switch */
    enum option_use use;
    const char *help;
    /* Keeps the value. If this is NULL, FIELD is the offset in struct options of the switch's bool,
     * or of the string that keeps the value as it is. */
    bool (*set)(struct options *options, const char *value, struct error *err);
    size_t field;
    bool repeats;
};

extern const struct option_row option_rows[];
extern const size_t option_row_count;

#endif
