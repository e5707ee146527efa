#include "import/jemalloc_entry.h"

#include "base/alloc.h"

#include <string.h>

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* A jemalloc that is linked into the program may have prefixes on its names. */
static const char *without_prefix(const char *name)
{
    if (starts_with(name, "_rjem_"))
        name += strlen("_rjem_");
    return starts_with(name, "je_") ? name + strlen("je_") : name;
}

/* The entry that NAME is, or that jumps to it and so leaves no frame. NULL if there is none. */
static const char *entry_of(const char *name)
{
    static const char *const entries[] = { "malloc",        "calloc",  "realloc",  "posix_memalign",
                                           "aligned_alloc", "valloc",  "memalign", "pvalloc",
                                           "mallocx",       "rallocx", "xallocx" };
    name = without_prefix(name);
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (strcmp(name, entries[i]) == 0)
            return entries[i];
    }
    if (strcmp(name, "malloc_default") == 0)
        return "malloc";
    if (strcmp(name, "do_rallocx") == 0)
        return "realloc";
    if (starts_with(name, "fallback_impl<") || starts_with(name, "fallbackNewImpl<"))
        return "operator new";
    return NULL;
}

static bool is_inner_name(const char *name)
{
    static const char *const starts[] = { "prof_backtrace",    "prof_tctx_create",
                                          "prof_alloc_prep",   "imalloc",
                                          "irallocx",          "ixallocx",
                                          "_Unwind_Backtrace", "unw_backtrace" };
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (starts_with(name, starts[i]))
            return true;
    }
    return without_prefix(name) != name || entry_of(name);
}

size_t jemalloc_entry_find(struct profile *profile, const uint32_t *frames, size_t count,
                           uint32_t *leaf)
{
    struct frame entry = { 0 };
    size_t own = 0;
    for (size_t i = 0; i < count; i++) {
        struct frame frame = profile_frame(profile, frames[i]);
        if (frame.is_inlined)
            continue;
        if (!starts_with(basename(profile_string(profile, frame.module)), "libjemalloc") &&
            !is_inner_name(profile_string(profile, frame.name)))
            break;
        entry = frame;
        own = i + 1;
    }
    const char *name = own ? entry_of(profile_string(profile, entry.name)) : "[jemalloc]";
    if (name)
        entry.name = profile_add_string(profile, name);
    /* Which line of the allocator took the sample is no reason to keep stacks apart. */
    entry.file = entry.line = 0;
    *leaf = profile_add_frame(profile, &entry);
    return own;
}
