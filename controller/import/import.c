#include "import/import.h"

#include "base/alloc.h"
#include "import/folded.h"

#include <string.h>

/* The first that recognises an input reads it. */
static const struct import_format *const formats[] = {
    &import_valgrind_xml,
    &import_jemalloc,
    &import_valgrind_text,
    &import_folded,
};

/* What people mistake for an input, by how it starts. */
static const struct {
    const char *start;
    const char *verdict;
} strangers[] = {
    { "PERFILE2", "it is perf's data; fold it with 'perf script | stackcollapse-perf.pl'" },
    { "desc: ", "it is Massif's output, which ms_print reads; of Valgrind, only Memcheck is read" },
    { "heap profile:", "it is a heap profile of gperftools, Go or jemalloc 3, which pprof reads" },
    { "<!doctype html", "it is a web page; give the file that it was made from" },
    { "<html", "it is a web page; give the file that it was made from" },
    { "\177ELF", "it is a program or a core dump; to launch a program, put it after --" },
    { "\037\213", "it is gzipped twice; pipe it from zcat into -i -" },
    { "\3757zXZ", "it is compressed with xz; pipe it from xzcat into -i -" },
    { "\050\265\057\375", "it is compressed with zstd; pipe it from zstdcat into -i -" },
    { "BZh91AY", "it is compressed with bzip2; pipe it from bzcat into -i -" },
    { "PK\003\004", "it is a zip archive; unpack it" },
};

/* A profile.proto usually starts with a sample type, or in Go's with a time or a period's type. */
static bool looks_like_pprof(struct span head)
{
    if (head.size < 10)
        return false;
    bool is_type = (head.at[0] == '\012' || head.at[0] == '\132') && head.at[2] == '\010';
    return is_type || (head.at[0] == '\110' && memmem(head.at, head.size, "\012\004\010", 3));
}

static const char *name_stranger(struct span head)
{
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        size_t size = strlen(strangers[i].start);
        if (head.size >= size && strncasecmp(head.at, strangers[i].start, size) == 0)
            return strangers[i].verdict;
    }
    return looks_like_pprof(head) ? "it is a pprof profile, which bpsample only writes" : NULL;
}

static bool refuse(const struct source *source, struct error *err)
{
    struct span head = source_head(source);
    const char *stranger = name_stranger(head);
    if (!head.size && source_was_cut(source))
        error_set(err, "it was cut off before any of its content");
    else if (strspn(head.at, " \t\r\n") >= head.size)
        error_set(err, "it is empty, not a recording");
    else if (stranger)
        error_set(err, "%s", stranger);
    else
        error_set(err, "it is not a recording made by bpsample, Valgrind's XML or text, a jemalloc "
                       "heap dump, or folded stacks");
    return error_wrap(err, "cannot read %.500s", source_name(source));
}

static const struct import_format *find_format(struct span head)
{
    if (folded_is_certain(head))
        return &import_folded;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i]->recognise(head))
            return formats[i];
    }
    return NULL;
}

bool import_read(struct import_job *job, const struct import_format *native, struct error *err)
{
    struct span head = source_head(job->source);
    const struct import_format *format = native->recognise(head) ? native : find_format(head);
    /* Folded stacks have no mark of their own, so other text can look like them. */
    if (format == &import_folded && name_stranger(head))
        format = NULL;
    return format ? format->read(job, err) : refuse(job->source, err);
}
