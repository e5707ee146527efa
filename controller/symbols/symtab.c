#include "symbols/symtab.h"

#include "base/alloc.h"
#include "base/map.h"
#include "symbols/debug_file.h"
#include "symbols/dynamic.h"
#include "symbols/names.h"

#include <stdlib.h>
#include <string.h>

enum {
    VERSION_HIDDEN = 0x8000,
    NESTING_LIMIT = 64, /* symbols that may lie between an address and its function's start */
};

struct strings {
    const char **items;
    size_t count, capacity;
};

struct symtab {
    struct symbol *symbols;
    size_t count, capacity;
    struct map by_name; /* to the index of the preferred definition; see name_key() */
    struct strings imports;
    char **copies; /* names that had a version cut off */
    size_t copy_count, copy_capacity;
    struct image debug, mini_debug; /* they hold names */
    bool is_full;
};

struct builder {
    struct symtab *symtab;
    const struct module *module;
    struct map seen; /* from the hash of a name and an address to an index */
};

static uint64_t hash_name(const char *name)
{
    return map_hash_bytes(name, strlen(name));
}

static bool describe(const struct module *module, const GElf_Sym *raw, struct symbol *symbol)
{
    unsigned type = GELF_ST_TYPE(raw->st_info);
    unsigned binding = GELF_ST_BIND(raw->st_info);
    if (raw->st_shndx == SHN_UNDEF || raw->st_shndx == SHN_ABS || !symbol->name[0])
        return false;
    symbol->address = raw->st_value;
    symbol->size = raw->st_size;
    symbol->is_global = binding != STB_LOCAL;
    symbol->is_weak = binding == STB_WEAK;
    symbol->is_ifunc = type == STT_GNU_IFUNC;
    if (type == STT_OBJECT)
        return true;

    /* Assembly often leaves the type out. */
    bool is_label = type == STT_NOTYPE && (symbol->is_global || symbol->size);
    symbol->is_function = type == STT_FUNC || symbol->is_ifunc || is_label;
    if (module->layout.header.e_machine == EM_ARM)
        symbol->address &= ~UINT64_C(1); /* the bit marks Thumb code */
    return symbol->is_function && symbol->address != module->layout.base &&
           layout_is_code(&module->layout, symbol->address);
}

static void add(struct builder *builder, const struct symbol *symbol)
{
    struct symtab *symtab = builder->symtab;
    uint64_t key = hash_name(symbol->name) ^ map_hash_word(symbol->address);
    uint64_t index;
    if (symtab->symbols && map_get(&builder->seen, key, &index)) {
        struct symbol *twin = &symtab->symbols[index];
        if (twin->address == symbol->address && strcmp(twin->name, symbol->name) == 0) {
            if (symbol->is_exported && !symbol->is_old_version)
                *twin = *symbol;
            return;
        }
    }
    map_put(&builder->seen, key, symtab->count);
    symtab->symbols =
        alloc_grow(symtab->symbols, &symtab->capacity, symtab->count + 1, sizeof *symbol);
    symtab->symbols[symtab->count++] = *symbol;
}

static void add_dynamic(struct builder *builder, Elf *elf)
{
    const struct module *module = builder->module;
    struct strings *imports = &builder->symtab->imports;
    size_t count;
    Elf_Data *data = dynamic_symbols(module, elf, &count);
    struct table_place place = { module->dynamic.versions, count * sizeof(GElf_Versym) };
    Elf_Data *versions = module_table(module, elf, place, ELF_T_HALF);

    GElf_Sym raw;
    for (size_t i = 1; i < count && gelf_getsym(data, (int)i, &raw); i++) {
        struct symbol symbol = { .name = dynamic_string(module, raw.st_name) };
        if (raw.st_shndx == SHN_UNDEF) {
            imports->items = alloc_grow(imports->items, &imports->capacity, imports->count + 1,
                                        sizeof *imports->items);
            imports->items[imports->count++] = symbol.name;
        } else if (describe(module, &raw, &symbol)) {
            symbol.is_exported = symbol.is_global;
            symbol.is_old_version =
                versions && (((const GElf_Versym *)versions->d_buf)[i] & VERSION_HIDDEN);
            add(builder, &symbol);
        }
    }
}

static void cut_version(struct symtab *symtab, struct symbol *symbol)
{
    const char *at = strchr(symbol->name + 1, '@');
    if (!at)
        return;
    char *copy = alloc_substring(symbol->name, (size_t)(at - symbol->name));
    symtab->copies =
        alloc_grow(symtab->copies, &symtab->copy_capacity, symtab->copy_count + 1, sizeof copy);
    symtab->copies[symtab->copy_count++] = copy;
    symbol->name = copy;
    symbol->is_old_version = at[1] != '@';
}

/* gold and mold can give the stubs that call other modules symbols of their own. */
static bool is_stub(const char *name)
{
    return strstr(name, "$plt") || strstr(name, "@plt");
}

static bool add_static(struct builder *builder, Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = image_section(elf, ".symtab", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    if (!data)
        return false;
    GElf_Sym raw;
    for (int i = 1; gelf_getsym(data, i, &raw); i++) {
        struct symbol symbol = { .name = elf_strptr(elf, header.sh_link, raw.st_name) };
        if (symbol.name && describe(builder->module, &raw, &symbol) && !is_stub(symbol.name)) {
            cut_version(builder->symtab, &symbol);
            add(builder, &symbol);
        }
    }
    builder->symtab->is_full = true;
    return true;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    if (a->address != b->address)
        return compare_numbers(a->address, b->address);
    const int preferences[] = {
        b->is_function - a->is_function,
        b->is_exported - a->is_exported,
        a->is_old_version - b->is_old_version,
        compare_numbers(name_obscurity(a->name), name_obscurity(b->name)),
        b->is_global - a->is_global,
        a->is_weak - b->is_weak,
        compare_numbers(strlen(a->name), strlen(b->name)),
    };
    for (size_t i = 0; i < COUNT_OF(preferences); i++)
        if (preferences[i])
            return preferences[i];
    return strcmp(a->name, b->name);
}

/* The key under which NAME is filed, or would be. Names whose hashes collide take the next key. */
static uint64_t name_key(const struct symtab *symtab, const char *name, const struct symbol **found)
{
    uint64_t key = hash_name(name);
    for (uint64_t index; map_get(&symtab->by_name, key, &index); key++) {
        *found = &symtab->symbols[index];
        if (strcmp((*found)->name, name) == 0)
            return key;
    }
    *found = NULL;
    return key;
}

static int precedence(const struct symbol *symbol)
{
    return 4 * symbol->is_exported + 2 * !symbol->is_old_version + symbol->is_global;
}

static void index_symbols(struct symtab *symtab)
{
    if (!symtab->symbols)
        return;
    qsort(symtab->symbols, symtab->count, sizeof *symtab->symbols, compare_symbols);
    for (size_t i = 0; i < symtab->count; i++) {
        const struct symbol *rival;
        uint64_t key = name_key(symtab, symtab->symbols[i].name, &rival);
        if (!rival || precedence(&symtab->symbols[i]) > precedence(rival))
            map_put(&symtab->by_name, key, i);
    }
}

struct symtab *symtab_create(const struct module *module, Elf *elf, Elf *debug)
{
    struct symtab *symtab = alloc_zeroed(1, sizeof *symtab);
    struct builder builder = { .symtab = symtab, .module = module };
    add_dynamic(&builder, elf);
    if (!add_static(&builder, elf)) {
        if (!debug && debug_file_open(&symtab->debug, module, elf, NULL))
            debug = symtab->debug.elf;
        if ((!debug || !add_static(&builder, debug)) &&
            debug_file_open_embedded(&symtab->mini_debug, elf))
            add_static(&builder, symtab->mini_debug.elf);
    }
    map_clear(&builder.seen);
    index_symbols(symtab);
    return symtab;
}

void symtab_destroy(struct symtab *symtab)
{
    if (!symtab)
        return;
    for (size_t i = 0; i < symtab->copy_count; i++)
        free(symtab->copies[i]);
    free(symtab->copies);
    free(symtab->imports.items);
    free(symtab->symbols);
    map_clear(&symtab->by_name);
    image_close(&symtab->debug);
    image_close(&symtab->mini_debug);
    free(symtab);
}

const struct symbol *symtab_symbols(const struct symtab *symtab, size_t *count)
{
    *count = symtab->count;
    return symtab->symbols;
}

const struct symbol *symtab_find(const struct symtab *symtab, const char *name)
{
    const struct symbol *found;
    name_key(symtab, name, &found);
    return found;
}

bool symtab_imports(const struct symtab *symtab, const char *name)
{
    for (size_t i = 0; i < symtab->imports.count; i++)
        if (strcmp(symtab->imports.items[i], name) == 0)
            return true;
    return false;
}

bool symtab_is_full(const struct symtab *symtab)
{
    return symtab->is_full;
}

static size_t count_up_to(const struct symtab *symtab, uint64_t address)
{
    size_t low = 0;
    size_t high = symtab->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (symtab->symbols[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct symbol *symtab_function_at(const struct symtab *symtab, uint64_t address)
{
    const struct symbol *best = NULL;
    size_t passed = 0;
    for (size_t i = count_up_to(symtab, address); i-- > 0;) {
        const struct symbol *symbol = &symtab->symbols[i];
        if (best ? symbol->address != best->address : ++passed > NESTING_LIMIT)
            break;
        if (symbol->is_function && address - symbol->address < symbol->size)
            best = symbol;
    }
    return best;
}

const struct symbol *symtab_preceding(const struct symtab *symtab, uint64_t address)
{
    size_t count = count_up_to(symtab, address);
    while (count > 1 && symtab->symbols[count - 2].address == symtab->symbols[count - 1].address)
        count--;
    return count ? &symtab->symbols[count - 1] : NULL;
}
