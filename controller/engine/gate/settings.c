/* What the gate is told about the run and the process. */
#include "base/clock.h"
#include "engine/gate/install.h"

#include <unistd.h>

/* The inverse of an odd number, modulo two to the 64th. Each round doubles the right bits. */
static uint64_t invert(uint64_t odd)
{
    uint64_t inverse = odd;
    for (int round = 0; round < 5; round++)
        inverse *= 2 - odd * inverse;
    return inverse;
}

static bool uses_musl(const struct space *space)
{
    size_t count;
    const struct loaded_module *modules = space_modules(space, &count);
    for (size_t i = 0; i < count; i++)
        if (modules[i].is_linker)
            return module_find_symbol(modules[i].module, "__dls3") != NULL;
    return count && module_find_symbol(modules[0].module, "__libc_start_init");
}

struct gate_settings settings_choose(const struct engine_host *host, const struct gate_cpu *cpu)
{
    const struct engine_config *config = host->config;
    const struct process *process = host->process;
    struct task_status main_thread;
    status_read(process->pid, process->pid, &main_thread);
    struct gate_settings settings = {
        .key = draw_salt(clock_now(), (uint64_t)getpid(), 0),
        .every = config->jitter ? 0 : config->every,
        .seed = host->seed,
        .stack_top = status_number(process->task, STAT_STACK_TOP),
        .main_thread = (uint32_t)main_thread.inner_id,
        .thread_id_offset = uses_musl(host->space) ? cpu->musl_thread_id : cpu->glibc_thread_id,
        .first_mean = config_first_mean(config),
        .is_automatic = config_is_automatic(config),
    };
    if (settings.every) {
        settings.rotation = (uint64_t)__builtin_ctzll(settings.every);
        settings.inverse = invert(settings.every >> settings.rotation);
        settings.limit = UINT64_MAX / settings.every;
    }
    return settings;
}
