/* The command line, parsed and checked. The strings are borrowed from argv. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "base/error.h"
#include "engine/config.h"
#include "report/report.h"

#include <sys/types.h>

#define DEFAULT_RECORDING "bpsample.data"

enum engine_choice {
    ENGINE_AUTO,
    ENGINE_GATE,
    ENGINE_BREAKPOINT,
};

struct options {
    bool help;
    bool version;

    pid_t pid;      /* 0 if none */
    char **command; /* ends with NULL; NULL if none */
    struct engine_config sampling;
    enum engine_choice engine;
    uint64_t duration;  /* nanoseconds; 0 if none */
    uint64_t interval;  /* nanoseconds */
    const char *output; /* never NULL; "-" is standard output */
    bool quiet;

    bool has_report; /* always, if there is no target */
    struct report_request report;
    const char **inputs; /* at least one, if there is no target */
    size_t input_count;
    const char *base; /* NULL if none */
};

/* Fails on bad usage. Call options_clear() either way. */
bool options_parse(struct options *options, int argc, char **argv, struct error *err);
void options_clear(struct options *options);

bool options_have_target(const struct options *options);

#endif
