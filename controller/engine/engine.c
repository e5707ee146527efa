#include "engine/engine.h"

#include "base/alloc.h"
#include "gdb/gdb.h"

#include <stdlib.h>

bool engine_refresh(struct engine_host *host, struct error *err)
{
    struct process *process = host->process;
    /* The thread through which the process was seen may have exited. */
    if (!space_refresh(host->space, process->task, &process->memory, err) &&
        !(process_has_image(process) && process_reopen(process, err) &&
          space_refresh(host->space, process->task, &process->memory, err)))
        return false;
    return probes_update(host->probes, host->space, &process->memory, err);
}

bool engine_watches_exit(const struct engine_host *host)
{
    return host->on_exit && config_follows_blocks(host->config);
}

/* The last module that defines it is the C library. */
const struct loaded_module *engine_find_in_libc(const struct engine_host *host, const char *name,
                                                uint64_t *offset)
{
    size_t count;
    const struct loaded_module *modules = space_modules(host->space, &count);
    while (count--) {
        const struct loaded_module *home = &modules[count];
        const struct symbol *symbol =
            home->is_plugin ? NULL : module_find_symbol(home->module, name);
        if (symbol && symbol->is_function && !symbol->is_ifunc &&
            (symbol->is_exported || home->is_executable)) {
            *offset = symbol->address;
            return home;
        }
    }
    return NULL;
}

struct gdb *engine_start_gdb(const struct engine_host *host, struct error *err)
{
    struct gdb_setup setup = { .path = host->config->gdb_path,
                               .target = host->process->pid,
                               .cancel_fd = host->cancel_fd,
                               .log = host->log };
    return gdb_create(&setup, err);
}

void engine_warn(const struct engine_host *host, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = alloc_vprintf(format, args);
    va_end(args);
    host->on_warning(host->context, text);
    free(text);
}
