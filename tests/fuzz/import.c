#include "targets.h"

#include "../unit/support/importing.h"
#include "base/alloc.h"
#include "checks.h"
#include "import/import.h"
#include "import/namer.h"
#include "profile/leak_kind.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The real namer would open the paths in a dump. This one makes its answers up. */
static enum import_fit choose(void *context, const struct import_code *code, struct error *why)
{
    (void)context;
    for (size_t i = 0; i < code->address_count; i++)
        assert_in_range(code->addresses[i], code->start, code->end);
    error_set(why, "it is another file");
    return (enum import_fit)(strlen(code->path) % (IMPORT_FIT_GOOD + 1));
}

static size_t name(void *context, uint64_t address, struct profile *profile,
                   struct frame frames[IMPORT_MAX_INLINED])
{
    static const char *const names[] = { "main",         "malloc",  "prof_backtrace", "",
                                         "operator new", "xmalloc", "je_calloc" };
    (void)context;
    size_t count = address % 3;
    for (size_t i = 0; i < count; i++)
        frames[i] = (struct frame){
            .address = address,
            .name = profile_add_string(profile, names[(address + i) % COUNT_OF(names)]),
            .is_inlined = i + 1 < count,
        };
    return count;
}

static const struct import_namer namer = { .choose = choose, .name = name };

static bool read_import(int fd, struct profile *profile, struct error *err)
{
    struct buffer warnings = { 0 };
    struct import_job job = { .source = source_open(fd, "in", err),
                              .profile = profile,
                              .warnings = &warnings,
                              .leak_kinds = LEAK_KINDS_ALL,
                              .namer = &namer };
    bool ok = job.source && import_read(&job, &importing_no_native, err);
    source_close(job.source);
    buffer_clear(&warnings);
    return ok;
}

void fuzz_import(const char *bytes, size_t size)
{
    check_reports(read_import, bytes, size);
}

/* XML is left out, since it may name an encoding of its own. */
static bool is_plain_text(const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        unsigned char each = (unsigned char)bytes[i];
        if (!isprint(each) && !isspace(each))
            return false;
    }
    return size && !memmem(bytes, size, "<?", 2);
}

static void add_utf16(struct buffer *out, const char *bytes, size_t size, bool is_big_endian)
{
    buffer_add(out, is_big_endian ? "\376\377" : "\377\376", 2);
    for (size_t i = 0; i < size; i++) {
        char unit[2] = { 0 };
        unit[is_big_endian] = bytes[i];
        buffer_add(out, unit, sizeof unit);
    }
}

/* Plain text must also read the same when it is gzipped, or in UTF-16. */
void fuzz_import_encoded(const char *bytes, size_t size)
{
    fuzz_import(bytes, size);
    if (!is_plain_text(bytes, size))
        return;
    struct buffer encoded = { 0 };
    if (size % 3)
        add_utf16(&encoded, bytes, size, size % 3 == 1);
    else
        importing_gzip(&encoded, bytes, size);
    char *expected = importing_outcome(bytes, size, &namer);
    char *outcome = importing_outcome(encoded.data, encoded.size, &namer);
    assert_string_equal(outcome, expected);
    free(expected);
    free(outcome);
    buffer_clear(&encoded);
}
