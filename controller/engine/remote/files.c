#include "engine/remote/files.h"

#include "base/alloc.h"
#include "symbols/image.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct search {
    struct remote_files *files;
    struct remote_image *image;
    const char *name; /* the last part of its path */
    char *impostor;   /* the first file in a folder that the user named that did not match */
};

static bool check_folder(const char *option, const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_errno(err, "cannot use %s %s", option, path);
    return S_ISDIR(status.st_mode) || error_set(err, "%s %s is not a folder", option, path);
}

static bool check_solib_path(const char *list, struct error *err)
{
    char *copy = alloc_string(list);
    bool ok = true;
    for (char *rest = copy, *folder; ok && (folder = strtok_r(rest, ":", &rest));)
        ok = check_folder("--solib-path", folder, err);
    free(copy);
    return ok;
}

bool remote_files_check(const struct engine_config *config, int *program_fd, struct error *err)
{
    if ((config->sysroot && !check_folder("--sysroot", config->sysroot, err)) ||
        (config->solib_path && !check_solib_path(config->solib_path, err)))
        return false;
    if (!config->executable)
        return true;
    errno = 0;
    *program_fd = image_open_regular(-1, config->executable);
    if (*program_fd >= 0)
        return true;
    return errno ? error_errno(err, "cannot read --exe %s", config->executable)
                 : error_set(err, "--exe %s is not a file", config->executable);
}

/* Takes over FD. */
static bool offer(struct search *search, int fd)
{
    if (fd < 0)
        return false;
    bool matches = remote_image_match(search->image, fd);
    if (matches && remote_files_descriptor(search->files, search->image->module) < 0)
        map_put(&search->files->descriptors, module_id(search->image->module), (uint64_t)fd);
    else
        close(fd);
    return matches;
}

/* Takes over FD and PATH. */
static bool offer_named(struct search *search, int fd, char *path)
{
    bool matches = offer(search, fd);
    if (fd >= 0 && !matches && !search->impostor)
        search->impostor = path;
    else
        free(path);
    return matches;
}

/* Links within it are followed as the target would follow them. */
static bool try_sysroot(struct search *search, const char *sysroot)
{
    static const char *const folders[] = { "/lib", "/usr/lib", "/lib64", "/usr/lib64" };
    int root = sysroot ? open(sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (root < 0)
        return false;
    bool found = false;
    for (size_t i = 0; !found && i <= COUNT_OF(folders); i++) {
        char *path = i ? alloc_printf("%s/%s", folders[i - 1], search->name)
                       : alloc_string(search->image->path);
        found = offer_named(search, image_open_regular(root, path),
                            alloc_printf("%s%s%s", sysroot, *path == '/' ? "" : "/", path));
        free(path);
    }
    close(root);
    return found;
}

static bool try_folder(struct search *search, const char *folder, size_t length)
{
    char *path = alloc_printf("%.*s/%s", (int)length, folder, search->name);
    return offer_named(search, image_open_regular(-1, path), path);
}

static bool try_folders(struct search *search, const char *list)
{
    for (const char *at = list; at && *at; at += *at == ':') {
        size_t length = strcspn(at, ":");
        if (length && try_folder(search, at, length))
            return true;
        at += length;
    }
    return false;
}

static bool try_beside(struct search *search, const char *program)
{
    const char *slash = program ? strrchr(program, '/') : NULL;
    if (slash)
        return try_folder(search, program, (size_t)(slash - program));
    return program && try_folder(search, ".", 1);
}

static bool try_fetching(struct search *search)
{
    int fd = memfd_create("fetched", MFD_CLOEXEC);
    char *quoted = gdb_quote(search->image->path);
    struct error ignored;
    if (fd >= 0)
        gdb_command(search->files->gdb, &ignored, "-target-file-get %s /proc/%d/fd/%d", quoted,
                    (int)getpid(), fd);
    free(quoted);
    return offer(search, fd);
}

static void explain(const struct search *search, struct error *err)
{
    const struct remote_image *image = search->image;
    const char *remedy = image->role == REMOTE_PROGRAM
                             ? "name it with --exe"
                             : "give a copy of the target's files with --sysroot or --solib-path";
    if (search->impostor)
        error_set(err, "%s is not the %s that the target has loaded; %s", search->impostor,
                  image->path, remedy);
    else
        error_set(err, "no file for the target's %s; %s", *image->path ? image->path : "program",
                  remedy);
}

static bool search_everywhere(struct search *search, struct error *err)
{
    struct remote_files *files = search->files;
    const struct engine_config *config = files->host->config;
    if (try_folders(search, config->solib_path) || try_sysroot(search, config->sysroot) ||
        try_beside(search, config->executable))
        return true;
    explain(search, err);
    if (!offer(search, image_open_regular(-1, search->image->path)) && !try_fetching(search))
        return false;
    if (search->impostor && !files->has_blamed_sysroot)
        engine_warn(files->host,
                    "%s is not the file that the target has loaded, so the target's own is used; "
                    "check --sysroot and --solib-path",
                    search->impostor);
    files->has_blamed_sysroot |= search->impostor != NULL;
    return true;
}

bool remote_files_find(void *context, struct remote_image *image, struct error *err)
{
    struct remote_files *files = context;
    const char *program = files->host->config->executable;
    const char *slash = strrchr(image->path, '/');
    struct search search = { files, image, slash ? slash + 1 : image->path, NULL };
    if (image->role == REMOTE_PROGRAM && program && !files->has_left_program)
        return offer(&search, image_open_regular(-1, program)) ||
               error_set(err,
                         "--exe %s is not the program that the target runs, or is another "
                         "build of it",
                         program);

    uint64_t key = map_hash_bytes(image->path, strlen(image->path));
    if (image->role == REMOTE_LIBRARY && map_get(&files->missed, key, NULL))
        return false;
    bool found = search_everywhere(&search, err);
    free(search.impostor);
    if (found || image->role != REMOTE_LIBRARY || gdb_is_broken(files->gdb) ||
        gdb_has_lost_target(files->gdb))
        return found;
    map_put(&files->missed, key, 0);
    engine_warn(files->host, "nothing in %s is probed, and stacks end there: %s", search.name,
                err->message);
    return false;
}

int remote_files_descriptor(const struct remote_files *files, const struct module *module)
{
    uint64_t fd;
    return map_get(&files->descriptors, module_id(module), &fd) ? (int)fd : -1;
}

void remote_files_clear(struct remote_files *files)
{
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&files->descriptors, &cursor, &entry);)
        close((int)entry.value);
    map_clear(&files->descriptors);
    map_clear(&files->missed);
}
