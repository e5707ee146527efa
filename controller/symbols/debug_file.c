#include "symbols/debug_file.h"

#include "base/alloc.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum {
    EMBEDDED_LIMIT = 256 << 20
};

struct search {
    struct image *image;
    int root;
    const struct build_id *id;
    GElf_Word checksum; /* used if ID is empty */
    char **path;
};

static bool is_wanted(const struct search *search)
{
    struct build_id id = build_id_of(search->image->elf);
    if (search->id->size)
        return build_id_equal(&id, search->id);
    size_t size = 0;
    const char *bytes = elf_rawfile(search->image->elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == search->checksum;
}

/* Closes FD, which may be an error. */
static bool try_descriptor(const struct search *search, int fd)
{
    if (fd < 0)
        return false;
    bool is_open = image_from_file(search->image, fd);
    close(fd);
    if (is_open && is_wanted(search))
        return true;
    image_close(search->image);
    return false;
}

/* Look under the target's root and then under ours. Takes over PATH. */
static bool try_path(const struct search *search, char *path)
{
    bool found =
        search->root >= 0 && try_descriptor(search, image_open_regular(search->root, path));
    found = found || try_descriptor(search, image_open_regular(-1, path));
    if (found && search->path)
        *search->path = path;
    else
        free(path);
    return found;
}

static bool try_build_id(const struct search *search)
{
    char text[2 * BUILD_ID_LIMIT + 1];
    build_id_format(search->id, text);
    return search->id->size > 1 &&
           try_path(search, alloc_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", text, text + 2));
}

/* With its last slash. */
static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

bool debug_file_open(struct image *image, const struct module *module, Elf *elf, char **path)
{
    struct search search = { image, module->root, &module->build_id, 0, path };
    if (try_build_id(&search))
        return true;
    const char *link = dwelf_elf_gnu_debuglink(elf, &search.checksum);
    if (!link)
        return false;
    const char *own = module->path;
    int length = folder_length(own);
    /* A link with the module's own name would find the module, whose build id does match. */
    return (strcmp(link, module_name(module)) != 0 &&
            try_path(&search, alloc_printf("%.*s%s", length, own, link))) ||
           try_path(&search, alloc_printf("%.*s.debug/%s", length, own, link)) ||
           try_path(&search, alloc_printf(DEBUG_FOLDER "%.*s%s", length, own, link));
}

bool debug_file_open_shared(struct image *image, const struct module *module, const char *referrer,
                            const char *name, const struct build_id *id)
{
    struct search search = { image, module->root, id, 0, NULL };
    int length = name[0] == '/' ? 0 : folder_length(referrer);
    const char *in_store = strstr(name, ".dwz/"); /* for a referrer reached by a symbolic link */
    return id->size &&
           (try_build_id(&search) ||
            try_path(&search, alloc_printf("%.*s%s", length, referrer, name)) ||
            (in_store && try_path(&search, alloc_printf(DEBUG_FOLDER "/%s", in_store))));
}

bool debug_file_open_embedded(struct image *image, Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = image_section(elf, ".gnu_debugdata", &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!data || lzma_stream_decoder(&stream, EMBEDDED_LIMIT, 0) != LZMA_OK)
        return false;
    stream.next_in = data->d_buf;
    stream.avail_in = data->d_size;

    uint8_t *bytes = NULL;
    size_t size = 0;
    size_t capacity = 0;
    lzma_ret status = LZMA_OK;
    while (status == LZMA_OK && size < EMBEDDED_LIMIT) {
        bytes = alloc_grow(bytes, &capacity, size + 4096, 1);
        stream.next_out = bytes + size;
        stream.avail_out = capacity - size;
        status = lzma_code(&stream, LZMA_FINISH);
        size = (size_t)stream.total_out;
    }
    lzma_end(&stream);
    if (status == LZMA_STREAM_END)
        return image_from_bytes(image, bytes, size);
    free(bytes);
    return false;
}

/* The client is loaded on demand, as libdw does it: it is optional, and brings libcurl with it. */
bool debug_file_fetch(struct image *image, const struct build_id *id)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[strspn(urls, " ")] || !id->size)
        return false;
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return false;
    void *(*begin)(void);
    int (*find)(void *client, const unsigned char *id, int size, char **path);
    void (*end)(void *client);
    *(void **)&begin = dlsym(library, "debuginfod_begin");
    *(void **)&find = dlsym(library, "debuginfod_find_debuginfo");
    *(void **)&end = dlsym(library, "debuginfod_end");

    bool found = false;
    void *client = begin && find && end ? begin() : NULL;
    if (client) {
        struct search search = { image, -1, id, 0, NULL };
        found = try_descriptor(&search, find(client, id->bytes, (int)id->size, NULL));
        end(client);
    }
    dlclose(library);
    return found;
}
