#include "import/valgrind_log.h"

#include "base/alloc.h"
#include "import/valgrind_name.h"

#include <stdlib.h>
#include <string.h>

struct valgrind_process *valgrind_log_add_process(struct valgrind_log *log, uint32_t pid)
{
    if (log->count == VALGRIND_MAX_PROCESSES)
        return NULL;
    struct valgrind_process *process = alloc_zeroed(1, sizeof *process);
    process->pid = pid;
    valgrind_log_begin_search(process);
    log->processes = alloc_grow(log->processes, &log->capacity, log->count + 1,
                                sizeof(struct valgrind_process *));
    return log->processes[log->count++] = process;
}

struct leak_search *valgrind_log_search(struct valgrind_process *process)
{
    return &process->searches[process->search_count - 1];
}

struct leak_search *valgrind_log_begin_search(struct valgrind_process *process)
{
    process->searches = alloc_grow(process->searches, &process->search_capacity,
                                   ++process->search_count, sizeof *process->searches);
    return valgrind_log_search(process);
}

struct loss *valgrind_log_add_loss(struct valgrind_process *process, const struct loss *loss)
{
    if (valgrind_log_search(process)->has_summary)
        valgrind_log_begin_search(process);
    valgrind_log_search(process)->is_delta = loss->is_delta;
    process->losses = alloc_grow(process->losses, &process->loss_capacity, process->loss_count + 1,
                                 sizeof *process->losses);
    struct loss *added = &process->losses[process->loss_count++];
    *added = *loss;
    added->search = process->search_count - 1;
    if (added > process->losses) {
        const struct loss *last = added - 1;
        bool follows = last->search == added->search && last->of == added->of &&
                       (last->number < added->number || !added->number);
        added->batch = last->batch + !follows;
    }
    return added;
}

/* Valgrind gives no module's base, and addresses move with every build, so code without a name is
 * known by its file alone. */
static char *name_frame(const struct valgrind_frame *frame)
{
    if (*frame->function && strcmp(frame->function, "???") != 0)
        return valgrind_name(frame->function);
    const char *place = *frame->file ? frame->file : frame->object;
    return *place ? alloc_printf("[%s]", basename(place)) : alloc_string("");
}

/* Without the name's spaces, which wrapping may have added or taken. */
static uint64_t call_key(uint64_t address, const char *name)
{
    uint64_t key = address;
    for (; *name; name++)
        key = *name == ' ' ? key : map_hash_word(key) + (unsigned char)*name;
    return key;
}

bool valgrind_log_add_frame(struct valgrind_log *log, struct loss *loss,
                            const struct valgrind_frame *frame, struct error *err)
{
    if (loss->depth == VALGRIND_MAX_FRAMES)
        return error_set(err, "a stack has more than %d frames", VALGRIND_MAX_FRAMES);
    struct profile *profile = log->job->profile;
    char *name = name_frame(frame);
    struct frame added = { .address = frame->address, .line = frame->line };
    added.name = profile_add_string(profile, name);
    added.file = profile_add_string(profile, frame->file);
    added.module = profile_add_string(profile, frame->object);
    uint64_t key = call_key(frame->address, name) + frame->line;
    free(name);
    if (loss->depth) {
        /* Recursion repeats an address too, but with the same function and line. */
        struct frame *callee = &loss->frames[loss->depth - 1].frame;
        callee->is_inlined = added.address && callee->address == added.address &&
                             (callee->name != added.name || callee->line != added.line);
    }
    loss->frames = alloc_grow(loss->frames, &loss->capacity, loss->depth + 1, sizeof(struct call));
    loss->frames[loss->depth++] = (struct call){ added, key };
    return true;
}

void valgrind_log_clear(struct valgrind_log *log)
{
    for (size_t i = 0; i < log->count; i++) {
        struct valgrind_process *process = log->processes[i];
        for (size_t each = 0; each < process->loss_count; each++)
            free(process->losses[each].frames);
        free(process->losses);
        free(process->searches);
        free(process);
    }
    free(log->processes);
    *log = (struct valgrind_log){ 0 };
}
