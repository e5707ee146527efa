/* What the gate is told about the run and the process. */
#include "base/clock.h"
#include "engine/gate/install.h"

#include <unistd.h>

static bool uses_musl(const struct space *space)
{
    size_t count;
    const struct loaded_module *modules = space_modules(space, &count);
    for (size_t i = 0; i < count; i++)
        if (modules[i].is_linker)
            return module_find_symbol(modules[i].module, "__dls3") != NULL;
    return count && module_find_symbol(modules[0].module, "__libc_start_init");
}

/* Threads that a program makes with clone() may all have the same thread pointer. */
static bool makes_own_threads(const struct space *space)
{
    size_t count;
    const struct loaded_module *program = space_modules(space, &count);
    return count && module_imports(program->module, "clone");
}

struct gate_settings settings_choose(const struct engine_host *host, const struct gate_cpu *cpu)
{
    const struct engine_config *config = host->config;
    const struct process *process = host->process;
    struct task_status main_thread;
    status_read(process->pid, process->pid, &main_thread);
    return (struct gate_settings){
        .key = draw_salt(clock_now(), (uint64_t)getpid(), 0),
        .every = config->jitter ? 0 : config->every,
        .seed = host->seed,
        .stack_top = status_number(process->task, STAT_STACK_TOP),
        .main_thread = (uint32_t)main_thread.inner_id,
        .thread_id_offset = uses_musl(host->space) ? cpu->musl_thread_id : cpu->glibc_thread_id,
        .first_mean = config_first_mean(config),
        .may_share_pointers = makes_own_threads(host->space),
        .is_automatic = config_is_automatic(config),
    };
}
