#include "targets.h"

/* An input's content chooses its importer, so the importers differ only in their seeds. */
const struct fuzz_target fuzz_targets[] = {
    { "mi", fuzz_mi },
    { "recording", fuzz_recording },
    { "valgrind-xml", fuzz_import },
    { "valgrind-text", fuzz_import },
    { "jemalloc", fuzz_import },
    { "folded", fuzz_import_encoded },
    { "jit-map", fuzz_jit_map },
    { "probes", fuzz_probes },
};
