#include "engine/allocator.h"

#include "base/alloc.h"
#include "engine/families.h"

#include <stdlib.h>
#include <string.h>

struct kind {
    const char *name;
    const char *marker;   /* a symbol that only it defines */
    const char *prefix;   /* of its own names for the C family */
    const char *left_out; /* it enters malloc, from code outside its own symbol */
    const struct family *own;
    bool is_libc;
    bool has_strings;
    bool checks_pairs;  /* of new and delete */
    bool enters_itself; /* its hidden functions call its entry points */
};

/* A static program holds its C library too, so those come last. */
static const struct kind kinds[] = {
    { .name = "asan",
      .marker = "__asan_init",
      .has_strings = true,
      .left_out = "strndup",
      .checks_pairs = true },
    { .name = "tcmalloc", .marker = "tc_malloc", .prefix = "tc_", .own = &tcmalloc_family },
    { .name = "mimalloc",
      .marker = "mi_malloc",
      .prefix = "mi_",
      .own = &mimalloc_family,
      .has_strings = true,
      .enters_itself = true },
    { .name = "jemalloc", .marker = "mallocx", .own = &jemalloc_family },
    { .name = "musl", .marker = "__dls3", .is_libc = true, .has_strings = true },
    { .name = "musl", .marker = "__libc_start_init", .is_libc = true, .has_strings = true },
    { .name = "glibc", .marker = "__libc_malloc", .is_libc = true },
};
static const struct kind *const jemalloc = &kinds[3];
static const struct kind unknown = { .name = "unknown" };

static const struct symbol *find_function(struct module *module, const char *prefix,
                                          const char *name)
{
    char *full = alloc_printf("%s%s", prefix, name);
    const struct symbol *symbol = module_find_symbol(module, full);
    free(full);
    return symbol && symbol->is_function && !symbol->is_ifunc ? symbol : NULL;
}

static void add_family(struct allocator *allocator, const struct loaded_module *home,
                       const struct kind *kind, const struct family *family, const char *prefix)
{
    for (size_t i = 0; i < family->count; i++) {
        const struct family_member *member = &family->members[i];
        const struct symbol *symbol = find_function(home->module, prefix, member->symbol);
        if (!symbol || (kind->left_out && strcmp(member->symbol, kind->left_out) == 0))
            continue;
        const char *other = kind->checks_pairs ? member->nothrow : member->stand_in;
        const struct symbol *stand_in = other ? find_function(home->module, "", other) : NULL;
        struct allocator_entry entry = {
            .home = home,
            .offset = symbol->address,
            .name = alloc_string(member->shown ? member->shown : symbol->name),
            .role = member->role,
            .stand_in = stand_in ? stand_in->address : 0,
            .hides_allocations = kind->enters_itself,
            .hides_mappings = !home->is_executable,
        };
        entry.role.swaps &= !kind->checks_pairs;
        allocator->entries = alloc_grow(allocator->entries, &allocator->capacity,
                                        allocator->count + 1, sizeof entry);
        allocator->entries[allocator->count++] = entry;
    }
}

static const struct kind *find_kind(struct module *module)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (module_find_symbol(module, kinds[i].marker))
            return &kinds[i];
    return &unknown;
}

/* The C++ library's own new, like a program's, goes through malloc or is none of our business. In a
 * program that has jemalloc linked in, the operators are jemalloc's if their slow path is there. */
static bool owns_operators(const struct loaded_module *home, const struct kind *kind)
{
    if (kind->is_libc || kind == &unknown)
        return false;
    if (!home->is_executable || kind->checks_pairs)
        return true;
    return kind == jemalloc && module_find_symbol(home->module, "_ZL9handleOOMmb");
}

static void add_kind(struct allocator *allocator, const struct loaded_module *home,
                     const struct kind *kind)
{
    add_family(allocator, home, kind, &c_family, "");
    if (owns_operators(home, kind))
        add_family(allocator, home, kind, &cxx_family, "");
    if (kind->has_strings)
        add_family(allocator, home, kind, &string_family, "");
    if (kind->prefix)
        add_family(allocator, home, kind, &c_family, kind->prefix);
    if (kind->prefix && kind->has_strings)
        add_family(allocator, home, kind, &string_family, kind->prefix);
    if (kind->own)
        add_family(allocator, home, kind, kind->own, "");
}

/* jemalloc can be built with any prefix, such as je_ or Rust's _rjem_. */
static bool add_prefixed_jemalloc(struct allocator *allocator, const struct loaded_module *home)
{
    size_t count;
    const struct symbol *symbols = module_symbols(home->module, &count);
    size_t suffix = strlen(jemalloc->marker);
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(symbols[i].name);
        if (length <= suffix || strcmp(symbols[i].name + length - suffix, jemalloc->marker) != 0)
            continue;
        char *prefix = alloc_substring(symbols[i].name, length - suffix);
        if (find_function(home->module, prefix, "sdallocx") &&
            find_function(home->module, prefix, "malloc")) {
            add_family(allocator, home, jemalloc, &c_family, prefix);
            add_family(allocator, home, jemalloc, &jemalloc_family, prefix);
            found = true;
        }
        free(prefix);
    }
    return found;
}

static bool provides(const struct loaded_module *home, const char *name)
{
    const struct symbol *symbol = find_function(home->module, "", name);
    return symbol && (symbol->is_exported || home->is_executable);
}

void allocator_find(struct allocator *allocator, const struct space *space, bool with_mappings)
{
    *allocator = (struct allocator){ 0 };
    size_t count;
    const struct loaded_module *modules = space_modules(space, &count);
    const struct kind *bound = NULL;
    const struct kind *beside = NULL; /* one that the program calls by its own names */
    for (size_t i = 0; i < count; i++) {
        const struct loaded_module *home = &modules[i];
        const struct kind *kind = find_kind(home->module);
        bool has_malloc = provides(home, "malloc");
        bool is_bound = has_malloc && !bound;
        /* An interposer of unknown kind may leave some of the family to the C library. */
        if (is_bound || kind->own || (kind->is_libc && has_malloc && bound == &unknown))
            add_kind(allocator, home, kind);
        if (is_bound)
            bound = kind;
        if (kind->own && !has_malloc && !home->is_plugin)
            beside = kind;
        if (add_prefixed_jemalloc(allocator, home) && !home->is_plugin)
            beside = jemalloc;
        if (with_mappings && !home->is_plugin && provides(home, "mmap"))
            add_family(allocator, home, kind, &mapping_family, "");
    }
    if (beside && (!bound || bound->is_libc))
        bound = beside;
    allocator->name = bound ? bound->name : NULL;
}

void allocator_clear(struct allocator *allocator)
{
    for (size_t i = 0; i < allocator->count; i++)
        free(allocator->entries[i].name);
    free(allocator->entries);
    *allocator = (struct allocator){ 0 };
}
