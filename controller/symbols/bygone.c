#include "symbols/bygone.h"

#include "base/alloc.h"
#include "symbols/catalogue.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* A signal's frames and a coroutine's first have no call before them. */
#define ADDRESSES_PER_MISFIT 10

/* The length of x86's "call r/m", from the two bytes after its opcode. */
static size_t indirect_call_size(uint8_t modrm, uint8_t sib)
{
    static const size_t displacements[] = { 0, 1, 4 };
    unsigned mode = modrm >> 6U;
    unsigned base = modrm & 7U;
    if (mode == 3)
        return 2;
    bool has_sib = base == 4;
    bool has_no_base = mode == 0 && (has_sib ? sib & 7U : base) == 5;
    return 2 + (size_t)has_sib + (has_no_base ? 4 : displacements[mode]);
}

static bool x86_follows_call(struct module *module, uint64_t address)
{
    for (size_t size = 2; size <= 7; size++) {
        const uint8_t *at = module_bytes(module, address - size, size);
        if (at && size == 5 && at[0] == 0xe8)
            return true;
        if (at && at[0] == 0xff && (at[1] & 0x38) == 0x10 &&
            indirect_call_size(at[1], size > 2 ? at[2] : 0) == size)
            return true;
    }
    return false;
}

/* jmp, or a conditional jump, with 32 bits of distance. */
static uint64_t x86_jump_target(struct module *module, uint64_t address)
{
    const uint8_t *at = module_bytes(module, address - 1, 6);
    if (!at || (at[1] != 0xe9 && (at[0] != 0x0f || (at[1] & 0xf0) != 0x80)))
        return 0;
    return address + 5 + (uint64_t)(int32_t)module_decode(module, at + 2, 4);
}

static uint32_t aarch64_instruction(struct module *module, uint64_t address)
{
    const uint8_t *at = address % 4 ? NULL : module_bytes(module, address, 4);
    return at ? (uint32_t)module_decode(module, at, 4) : 0;
}

/* bl, or blr and its forms that authenticate. */
static bool aarch64_follows_call(struct module *module, uint64_t address)
{
    uint32_t word = aarch64_instruction(module, address - 4);
    return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

static uint64_t aarch64_jump_target(struct module *module, uint64_t address)
{
    uint32_t word = aarch64_instruction(module, address);
    return (word & 0xfc000000) == 0x14000000 ? address + (uint64_t)((int32_t)(word << 6) / 16) : 0;
}

static const struct cpu {
    unsigned machine;
    bool (*follows_call)(struct module *module, uint64_t address);
    uint64_t (*jump_target)(struct module *module, uint64_t address); /* 0 if there is no jump */
} cpus[] = {
    { EM_X86_64, x86_follows_call, x86_jump_target },
    { EM_386, x86_follows_call, x86_jump_target },
    { EM_AARCH64, aarch64_follows_call, aarch64_jump_target },
};

static const struct cpu *cpu_of(const struct module *module)
{
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        if (cpus[i].machine == module_machine(module))
            return &cpus[i];
    }
    return NULL;
}

bool bygone_follows_call(struct module *module, uint64_t address)
{
    const struct cpu *cpu = cpu_of(module);
    return layout_is_code(&module->layout, address - 1) &&
           (!cpu || cpu->follows_call(module, address));
}

bool bygone_jumps_to(struct module *module, const char *symbol, uint64_t address)
{
    const struct cpu *cpu = cpu_of(module);
    const struct symbol *from = module_find_symbol(module, symbol);
    uint64_t start = 0;
    uint64_t end = 0;
    if (!cpu || !from || !module_bytes(module, from->address, (size_t)from->size) ||
        !module_function_at(module, address, &start, &end) || !start)
        return false;
    for (uint64_t at = 0; at < from->size; at++) {
        if (cpu->jump_target(module, from->address + at) == start)
            return true;
    }
    return false;
}

/* The segment of code that MAPPING lies in, given the largest page that it can have had. */
static const GElf_Phdr *find_segment(const struct layout *layout, const struct mapping *mapping)
{
    uint64_t edges = mapping->start | mapping->end | mapping->offset | 0x10000;
    uint64_t within_page = (edges & -edges) - 1;
    uint64_t last = mapping->offset + (mapping->end - mapping->start) - 1;
    for (size_t i = 0; i < layout->count; i++) {
        const GElf_Phdr *segment = &layout->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            mapping->offset >= (segment->p_offset & ~within_page) &&
            last <= ((segment->p_offset + segment->p_filesz - 1) | within_page))
            return segment;
    }
    return NULL;
}

static bool fits(struct bygone *code, const struct mapping *mapping, const uint64_t *addresses,
                 size_t count)
{
    const GElf_Phdr *segment = find_segment(&code->module->layout, mapping);
    if (!segment)
        return false;
    code->bias = mapping->start - mapping->offset + segment->p_offset - segment->p_vaddr;
    size_t misfits = 0;
    for (size_t i = 0; i < count; i++)
        misfits += !bygone_follows_call(code->module, addresses[i] - code->bias);
    return misfits * ADDRESSES_PER_MISFIT <= count;
}

bool bygone_open(struct bygone *code, struct catalogue *catalogue, const struct mapping *mapping,
                 const uint64_t *addresses, size_t count, struct error *err)
{
    if (stat(mapping->path, &code->status) != 0)
        return error_set(err, "cannot be opened (%s)", strerror(errno));
    if (!S_ISREG(code->status.st_mode))
        return error_set(err, "is not a regular file");
    int fd = image_open_regular(-1, mapping->path);
    if (fd < 0)
        return error_set(err, "cannot be opened (%s)", strerror(errno));
    struct module *module = catalogue_read(mapping->path, fd);
    close(fd);
    if (!module)
        return error_set(err, "is not an ELF file");
    module->build_id = build_id_of(module->image.elf);
    code->module = catalogue_adopt(catalogue, module, NULL);
    return fits(code, mapping, addresses, count) ||
           error_set(err, "is not the file that the process had");
}
