/* What the user asked an engine to sample. The strings are borrowed from the command line. */
#ifndef ENGINE_CONFIG_H
#define ENGINE_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ENGINE_MAX_DEPTH 10000
#define ENGINE_MAX_EVERY UINT64_C(1000000000000)

#define ENGINE_MAX_SAMPLE_BYTES (UINT64_C(1) << 40)
#define ENGINE_MAX_ARGUMENT 16

/* One --alloc or --free. Arguments count from 1, and 0 is none. */
struct followed_function {
    char *what; /* without the settings after it; owned by the options */
    unsigned size_argument, count_argument; /* --alloc: size=A*B */
    unsigned pointer_argument;              /* --free */
};

struct engine_config {
    const char **functions; /* -f */
    size_t function_count;
    const char *condition; /* --if, or NULL */
    bool wait;             /* a function that is not loaded yet is no error */
    uint64_t every;        /* -n; 0 if the rate adapts */
    bool jitter;
    bool has_seed;
    uint64_t seed;
    bool heap; /* --heap; with --alloc, the process's own allocator is left alone all the same */
    bool mmap;
    struct followed_function *allocs, *frees; /* either every --alloc has a size, or none has */
    size_t alloc_count, free_count;
    bool has_sample_bytes; /* otherwise the rate adapts */
    uint64_t sample_bytes;

    bool follow_forks;
    bool scan_holders;
    const char *remote;                            /* --remote, or NULL */
    const char *executable, *sysroot, *solib_path; /* with it; each may be NULL */

    size_t max_depth;
    const char *gdb_path; /* "gdb" by default */
    bool verbose;
};

static inline bool config_follows_blocks(const struct engine_config *config)
{
    return config->heap || config->alloc_count;
}

static inline bool config_samples_bytes(const struct engine_config *config)
{
    return config->alloc_count ? config->allocs[0].size_argument != 0 : config->heap;
}

static inline bool config_is_automatic(const struct engine_config *config)
{
    return config_samples_bytes(config) ? !config->has_sample_bytes : !config->every;
}

/* The mean gap, in hits or bytes; for an automatic rate, the one to start with. */
static inline uint64_t config_first_mean(const struct engine_config *config)
{
    if (config_is_automatic(config))
        return 1;
    return config_samples_bytes(config) ? config->sample_bytes : config->every;
}

#endif
