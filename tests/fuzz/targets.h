/* The fuzz targets. Each takes any bytes, opens no path, runs nothing, and fails by cmocka's
 * assertions. libFuzzer calls them from libfuzzer.c, and the suite from unit/fuzz_replay.c. */
#ifndef FUZZ_TARGETS_H
#define FUZZ_TARGETS_H

#include <stddef.h>

struct fuzz_target {
    const char *name; /* also of its folder in inputs/, and of its dictionary */
    void (*run)(const char *bytes, size_t size);
};

#define FUZZ_TARGET_COUNT 8

extern const struct fuzz_target fuzz_targets[FUZZ_TARGET_COUNT];

void fuzz_mi(const char *bytes, size_t size);
void fuzz_recording(const char *bytes, size_t size);
void fuzz_import(const char *bytes, size_t size);
void fuzz_import_encoded(const char *bytes, size_t size);
void fuzz_jit_map(const char *bytes, size_t size);
void fuzz_probes(const char *bytes, size_t size);

#endif
