/* An open ELF file that holds no descriptor, and the facts in its program headers. */
#ifndef SYMBOLS_IMAGE_H
#define SYMBOLS_IMAGE_H

#include "target/memory.h"

#include <gelf.h>

enum {
    BUILD_ID_LIMIT = 64
};

/* A zeroed struct image is closed. libelf reads lazily, so only one thread may use an image. */
struct image {
    Elf *elf;
    void *storage;             /* freed on closing; NULL if the file is mapped */
    struct image_watch *watch; /* NULL unless it is */
};

/* Open PATH for reading if it is a regular file, or return -1. ROOT is a descriptor of the folder
 * that stands for "/", or -1 for our own. */
int image_open_regular(int root, const char *path);

/* FD stays the caller's, and can be closed at once. */
bool image_from_file(struct image *image, int fd);

/* Takes over STORAGE, even on failure. */
bool image_from_bytes(struct image *image, void *storage, size_t size);

void image_close(struct image *image);

/* Whether its file has been overwritten or truncated since it was mapped, as far as the file's two
 * ends show. Then nothing more may be read from it. For any thread. */
bool image_has_changed(const struct image *image);

/* The first section with this name that has contents, or NULL. HEADER is filled in. */
Elf_Scn *image_section(Elf *elf, const char *name, GElf_Shdr *header);

struct build_id {
    uint8_t bytes[BUILD_ID_LIMIT];
    size_t size; /* 0 if there is none */
};

/* An id that is too long counts as none. */
struct build_id build_id_from(const void *bytes, ptrdiff_t size);
struct build_id build_id_of(Elf *elf);
bool build_id_equal(const struct build_id *a, const struct build_id *b);
void build_id_format(const struct build_id *id, char text[2 * BUILD_ID_LIMIT + 1]);

enum {
    SEGMENT_LIMIT = 64
};

struct layout {
    GElf_Ehdr header;
    GElf_Phdr segments[SEGMENT_LIMIT];
    size_t count;
    uint64_t base;       /* the address of the ELF header */
    uint64_t start, end; /* of all that is loaded */
};

bool layout_from_elf(struct layout *layout, Elf *elf);

/* From an ELF header at ADDRESS in a process. */
bool layout_from_memory(struct layout *layout, const struct memory *memory, uint64_t address);

/* The first segment of TYPE, or NULL. */
const GElf_Phdr *layout_segment(const struct layout *layout, uint32_t type);

/* The loaded segment whose bytes in the file include ADDRESS, or NULL. */
const GElf_Phdr *layout_segment_at(const struct layout *layout, uint64_t address);

bool layout_is_code(const struct layout *layout, uint64_t address);
size_t layout_word_size(const struct layout *layout);

/* The build id that a process has in memory. *ADDRESS is set to where it lies, less BIAS. */
struct build_id layout_read_build_id(const struct layout *layout, const struct memory *memory,
                                     uint64_t bias, uint64_t *address);

/* Put the loaded segments together again as a file without sections. */
bool image_from_memory(struct image *image, const struct layout *layout,
                       const struct memory *memory, uint64_t bias);

#endif
