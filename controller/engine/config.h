/* What the user asked an engine to sample. The strings are borrowed from the command line. */
#ifndef ENGINE_CONFIG_H
#define ENGINE_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ENGINE_MAX_DEPTH 10000
#define ENGINE_MAX_EVERY UINT64_C(1000000000000)

struct engine_config {
    const char **functions; /* -f */
    size_t function_count;
    const char *condition; /* --if, or NULL */
    bool wait;             /* a function that is not loaded yet is no error */
    uint64_t every;        /* -n; 0 if the rate adapts */
    bool jitter;
    bool has_seed;
    uint64_t seed;
    size_t max_depth;
    const char *gdb_path; /* "gdb" by default */
    bool verbose;
};

#endif
