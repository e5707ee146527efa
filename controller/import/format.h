/* What the reader of a foreign format is given, and gives. Each format is one row in import.c. */
#ifndef IMPORT_FORMAT_H
#define IMPORT_FORMAT_H

#include "import/source.h"
#include "profile/profile.h"

struct import_namer; /* see namer.h */

struct import_job {
    struct source *source;
    struct profile *profile;
    struct buffer *warnings;          /* gains a line for each thing to tell the user */
    unsigned leak_kinds;              /* the set to keep; see profile/leak_kind.h */
    const struct import_namer *namer; /* for formats that hold bare addresses */
};

struct import_format {
    const char *name; /* as --summary shows it */

    /* Whether an input that starts with HEAD is in this format. */
    bool (*recognise)(struct span head);

    /* Add a run and its stacks to the profile. An error gives the input's name, line and cause. */
    bool (*read)(struct import_job *job, struct error *err);
};

extern const struct import_format import_valgrind_xml;
extern const struct import_format import_valgrind_text;
extern const struct import_format import_jemalloc;
extern const struct import_format import_folded;

#endif
