#include "engine/remote/modules.h"

#include "base/alloc.h"
#include "gdb/commands.h"

#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What lies between the first and the last QUOTE in TEXT[0..LENGTH), or NULL. */
static char *between(const char *text, size_t length, char quote)
{
    const char *first = memchr(text, quote, length);
    const char *last = memrchr(text, quote, length);
    return first != last ? alloc_substring(first + 1, (size_t)(last - first - 1)) : NULL;
}

/* Each line is "TYPE NAME DESCRIPTION VALUE", and a string follows its address. */
static char *read_auxiliary_vector(struct gdb *gdb, struct remote_view *view)
{
    struct error ignored;
    char *path = NULL;
    if (!gdb_command(gdb, &ignored, "info auxv"))
        return NULL;
    for (const char *line = gdb_console(gdb); *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        unsigned long type = strtoul(line, NULL, 10);
        const char *digits = memmem(line, length, " 0x", 3);
        uint64_t value = digits ? strtoull(digits, NULL, 16) : 0;
        if (type == AT_ENTRY)
            view->entry = value;
        else if (type == AT_BASE)
            view->linker_base = value;
        else if (type == AT_SYSINFO_EHDR)
            view->vdso = value;
        else if (type == AT_EXECFN && !path)
            path = between(line, length, '"');
        line += length;
    }
    return path;
}

static char *ask_for_program(const struct remote_files *files)
{
    const char *given = files->host->config->executable;
    if (given && !files->has_left_program)
        return realpath(given, NULL);
    struct error ignored;
    const char *line = gdb_command(files->gdb, &ignored, "info proc exe")
                           ? strstr(gdb_console(files->gdb), "exe = ")
                           : NULL;
    return line ? between(line, strlen(line), '\'') : NULL;
}

static void look_at_program(struct remote_modules *modules)
{
    const struct engine_host *host = modules->files.host;
    modules->view = (struct remote_view){ .memory = &host->process->memory,
                                          .sysroot = host->config->sysroot,
                                          .is_new = true,
                                          .find = remote_files_find,
                                          .context = &modules->files };
    char *started_as = read_auxiliary_vector(modules->files.gdb, &modules->view);
    modules->program_path = ask_for_program(&modules->files);
    if (!modules->program_path)
        modules->program_path = alloc_string(started_as ? started_as : "");
    free(started_as);
    modules->view.program_path = modules->program_path;
}

/* gdb knows a file by any address within one of its sections. */
static uint64_t landmark(const struct loaded_module *loaded)
{
    return loaded->bias + remote_module_landmark(loaded->module);
}

static bool drop_symbols(struct remote_modules *modules, const struct map *kept, struct error *err)
{
    struct gdb *gdb = modules->files.gdb;
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&modules->told, &cursor, &entry);) {
        uint64_t id;
        if (!map_get(kept, entry.key, &id) || id != entry.value)
            gdb_command(gdb, err, "remove-symbol-file -a %#" PRIx64, entry.key);
    }
    return !gdb_is_broken(gdb);
}

static bool tell_gdb(struct remote_modules *modules, struct error *err)
{
    size_t count;
    const struct loaded_module *list = space_modules(modules->files.host->space, &count);
    struct map now = { 0 };
    for (size_t i = 0; i < count; i++)
        if (remote_files_descriptor(&modules->files, list[i].module) >= 0)
            map_put(&now, landmark(&list[i]), module_id(list[i].module));
    bool ok = drop_symbols(modules, &now, err);
    for (size_t i = 0; ok && i < count; i++) {
        int fd = remote_files_descriptor(&modules->files, list[i].module);
        uint64_t id;
        if (fd < 0 ||
            (map_get(&modules->told, landmark(&list[i]), &id) && id == module_id(list[i].module)))
            continue;
        ok = gdb_command(modules->files.gdb, err, "add-symbol-file /proc/%d/fd/%d -o %#" PRIx64,
                         (int)getpid(), fd, list[i].bias) ||
             error_wrap(err, "gdb cannot read %s", module_path(list[i].module));
    }
    map_clear(&modules->told);
    modules->told = now;
    return ok;
}

bool remote_modules_refresh(struct remote_modules *modules, struct error *err)
{
    const struct engine_host *host = modules->files.host;
    if (!modules->program_path)
        look_at_program(modules);
    if (!space_refresh_remote(host->space, &modules->view, err) || !tell_gdb(modules, err))
        return false;
    modules->view.is_new = false;
    uint64_t hook = modules->view.linker_base ? space_linker_hook(host->space) : 0;
    if (hook && !modules->hook && !traps_set_plain(modules->traps, hook, &modules->hook, err))
        return error_wrap(err, "cannot set a breakpoint in the dynamic linker");
    return probes_update(host->probes, host->space, &host->process->memory, err);
}

bool remote_modules_forget(struct remote_modules *modules, struct error *err)
{
    const struct map none = { 0 };
    if (modules->hook)
        gdb_command(modules->files.gdb, err, "-break-delete %" PRIu64, modules->hook);
    bool ok = drop_symbols(modules, &none, err);
    map_clear(&modules->told);
    free(modules->program_path);
    modules->program_path = NULL;
    modules->hook = 0;
    modules->files.has_left_program = true;
    return ok;
}

void remote_modules_clear(struct remote_modules *modules)
{
    remote_files_clear(&modules->files);
    map_clear(&modules->told);
    free(modules->program_path);
}
