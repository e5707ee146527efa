#include "cli/dump_namer.h"

#include "base/alloc.h"
#include "symbols/bygone.h"
#include "symbols/symboliser.h"

#include <stdlib.h>
#include <string.h>

struct dump_namer {
    struct import_namer calls;
    struct catalogue *catalogue;
    struct symboliser *symboliser;
    struct stat input; /* zeroed if unknown */
    struct bygone code;
};

static bool is_later(struct timespec one, struct timespec other)
{
    return one.tv_sec != other.tv_sec ? one.tv_sec > other.tv_sec : one.tv_nsec > other.tv_nsec;
}

static enum import_fit choose(void *context, const struct import_code *code, struct error *why)
{
    struct dump_namer *namer = context;
    struct mapping mapping = {
        .start = code->start, .end = code->end, .offset = code->offset, .path = code->path
    };
    if (!bygone_open(&namer->code, namer->catalogue, &mapping, code->addresses, code->address_count,
                     why))
        return IMPORT_FIT_NONE;
    bool is_newer =
        S_ISREG(namer->input.st_mode) && is_later(namer->code.status.st_mtim, namer->input.st_mtim);
    return is_newer ? IMPORT_FIT_LIKELY : IMPORT_FIT_GOOD;
}

/* jemalloc's fast paths jump to slow ones, which a stripped library has no names for. */
static const char *name_slow_path(struct module *module, uint64_t address, const char *name)
{
    static const struct {
        const char *symbol;
        const char *name;
    } entries[] = {
        { "malloc", "malloc" },
        { "realloc", "realloc" },
        { "_Znwm", "operator new" },
        { "_ZnwmRKSt9nothrow_t", "operator new" },
    };
    if (!strstr(module_name(module), "libjemalloc") || !strstr(name, "+0x"))
        return name;
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (bygone_jumps_to(module, entries[i].symbol, address))
            return entries[i].name;
    }
    return name;
}

static size_t name(void *context, uint64_t address, struct profile *profile,
                   struct frame frames[IMPORT_MAX_INLINED])
{
    struct dump_namer *namer = context;
    struct raw_frame raw = { .module = namer->code.module, .address = address - namer->code.bias };
    if (!bygone_follows_call(raw.module, raw.address))
        return 0;
    size_t count = 0;
    const struct named_frame *named = symboliser_name(namer->symboliser, &raw, &count);
    if (count > IMPORT_MAX_INLINED) {
        named += count - IMPORT_MAX_INLINED;
        count = IMPORT_MAX_INLINED;
    }
    for (size_t i = 0; i < count; i++) {
        const char *text = name_slow_path(raw.module, raw.address - 1, named[i].name);
        frames[i] = (struct frame){ .address = raw.address,
                                    .line = named[i].line,
                                    .is_inlined = named[i].is_inlined };
        frames[i].name = profile_add_string(profile, text);
        frames[i].file = profile_add_string(profile, named[i].file);
        frames[i].module = profile_add_string(profile, module_path(raw.module));
        frames[i].build_id = profile_add_string(profile, module_build_id(raw.module));
    }
    return count;
}

struct dump_namer *dump_namer_create(void)
{
    struct dump_namer *namer = alloc_zeroed(1, sizeof *namer);
    namer->calls = (struct import_namer){ namer, choose, name };
    namer->catalogue = catalogue_create();
    namer->symboliser = symboliser_create();
    return namer;
}

void dump_namer_destroy(struct dump_namer *namer)
{
    if (!namer)
        return;
    symboliser_destroy(namer->symboliser);
    catalogue_destroy(namer->catalogue);
    free(namer);
}

const struct import_namer *dump_namer_begin(struct dump_namer *namer, int fd)
{
    if (fstat(fd, &namer->input) != 0)
        namer->input = (struct stat){ 0 };
    return &namer->calls;
}
