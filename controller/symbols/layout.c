/* Program headers, from a file or from a process, and what can be read through them alone. */
#include "symbols/image.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    HEADER_PAGE = 4096,
    MEMORY_IMAGE_LIMIT = 1 << 30
};

bool layout_from_elf(struct layout *layout, Elf *elf)
{
    *layout = (struct layout){ .start = UINT64_MAX };
    if (!gelf_getehdr(elf, &layout->header) || layout->header.e_phnum > SEGMENT_LIMIT)
        return false;
    for (; layout->count < layout->header.e_phnum; layout->count++) {
        GElf_Phdr *segment = &layout->segments[layout->count];
        if (!gelf_getphdr(elf, (int)layout->count, segment))
            return false;
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_memsz > UINT64_MAX - segment->p_vaddr ||
            segment->p_filesz > segment->p_memsz ||
            segment->p_filesz > UINT64_MAX - segment->p_offset)
            return false;
        if (segment->p_vaddr < layout->start) {
            layout->start = segment->p_vaddr;
            layout->base = segment->p_vaddr - segment->p_offset;
        }
        if (segment->p_vaddr + segment->p_memsz > layout->end)
            layout->end = segment->p_vaddr + segment->p_memsz;
    }
    return layout->start < layout->end;
}

/* Section headers are not loaded, so libelf must not look for them. */
static void forget_sections(void *bytes)
{
    if (((const uint8_t *)bytes)[EI_CLASS] == ELFCLASS64) {
        Elf64_Ehdr *header = bytes;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    } else {
        Elf32_Ehdr *header = bytes;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    }
}

/* patchelf can move the program headers out of the first page, to a segment of their own. */
static size_t header_extent(const void *bytes)
{
    const Elf64_Ehdr *wide = bytes;
    const Elf32_Ehdr *narrow = bytes;
    uint64_t end = wide->e_ident[EI_CLASS] == ELFCLASS64
                       ? wide->e_phoff + wide->e_phnum * sizeof(Elf64_Phdr)
                       : narrow->e_phoff + narrow->e_phnum * sizeof(Elf32_Phdr);
    return end > HEADER_PAGE && end <= MEMORY_IMAGE_LIMIT ? (size_t)end : HEADER_PAGE;
}

bool layout_from_memory(struct layout *layout, const struct memory *memory, uint64_t address)
{
    uint64_t page[HEADER_PAGE / sizeof(uint64_t)];
    if (!memory_read(memory, address, page, sizeof page) || memcmp(page, ELFMAG, SELFMAG) != 0)
        return false;
    forget_sections(page);
    size_t size = header_extent(page);
    uint8_t *bytes = alloc_zeroed(size, 1);
    size_t tail = size - HEADER_PAGE;
    bool is_read = tail == 0 || memory_read(memory, address + tail, bytes + tail, HEADER_PAGE);
    memcpy(bytes, page, sizeof page);

    struct image image;
    bool ok =
        image_from_bytes(&image, bytes, size) && is_read && layout_from_elf(layout, image.elf);
    image_close(&image);
    return ok;
}

const GElf_Phdr *layout_segment(const struct layout *layout, uint32_t type)
{
    for (size_t i = 0; i < layout->count; i++)
        if (layout->segments[i].p_type == type)
            return &layout->segments[i];
    return NULL;
}

const GElf_Phdr *layout_segment_at(const struct layout *layout, uint64_t address)
{
    for (size_t i = 0; i < layout->count; i++) {
        const GElf_Phdr *segment = &layout->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

bool layout_is_code(const struct layout *layout, uint64_t address)
{
    const GElf_Phdr *segment = layout_segment_at(layout, address);
    return segment && (segment->p_flags & PF_X);
}

size_t layout_word_size(const struct layout *layout)
{
    return layout->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

static uint64_t round_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

struct build_id layout_read_build_id(const struct layout *layout, const struct memory *memory,
                                     uint64_t bias, uint64_t *address)
{
    for (size_t i = 0; i < layout->count; i++) {
        const GElf_Phdr *segment = &layout->segments[i];
        uint8_t notes[4096];
        size_t size = segment->p_filesz < sizeof notes ? (size_t)segment->p_filesz : sizeof notes;
        if (segment->p_type != PT_NOTE ||
            !memory_read(memory, bias + segment->p_vaddr, notes, size))
            continue;
        uint64_t alignment = segment->p_align == 8 ? 8 : 4;
        GElf_Nhdr note;
        for (uint64_t at = 0; at + sizeof note <= size;) {
            memcpy(&note, notes + at, sizeof note);
            uint64_t name = at + sizeof note;
            uint64_t value = round_up(name + note.n_namesz, alignment);
            if (value + note.n_descsz > size)
                break;
            if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
                memcmp(notes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
                *address = segment->p_vaddr + value;
                return build_id_from(notes + value, (ptrdiff_t)note.n_descsz);
            }
            at = round_up(value + note.n_descsz, alignment);
        }
    }
    return (struct build_id){ 0 };
}

bool image_from_memory(struct image *image, const struct layout *layout,
                       const struct memory *memory, uint64_t bias)
{
    uint64_t size = sizeof(Elf64_Ehdr);
    for (size_t i = 0; i < layout->count; i++) {
        const GElf_Phdr *segment = &layout->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_offset + segment->p_filesz > size)
            size = segment->p_offset + segment->p_filesz;
    }
    if (size > MEMORY_IMAGE_LIMIT)
        return false;

    uint8_t *bytes = alloc_zeroed((size_t)size, 1);
    for (size_t i = 0; i < layout->count; i++) {
        const GElf_Phdr *segment = &layout->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_filesz &&
            !memory_read(memory, bias + segment->p_vaddr, bytes + segment->p_offset,
                         (size_t)segment->p_filesz)) {
            free(bytes);
            return false;
        }
    }
    forget_sections(bytes);
    return image_from_bytes(image, bytes, (size_t)size);
}
