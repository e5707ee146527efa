#include "engine/gate/hazards.h"

#include "base/alloc.h"
#include "target/status.h"

#include <stdlib.h>

/* How far above a stack pointer a signal frame is looked for, and across how many stacks. */
#define SEARCH_SIZE ((size_t)256 << 10)
#define MAX_STACKS 4

struct search {
    struct hazards *hazards;
    const struct gate_cpu *cpu;
    const struct process *process;
    const struct maps *maps;
    uint64_t *words;
};

/* Returns the stack pointer of an interrupted frame on another stack, or 0. */
static uint64_t search_stack(const struct search *search, pid_t thread, uint64_t pointer)
{
    uint64_t start = pointer & ~UINT64_C(15);
    const struct mapping *mapping = maps_find(search->maps, start);
    if (!mapping)
        return 0;
    size_t size = mapping->end - start < SEARCH_SIZE ? (size_t)(mapping->end - start) : SEARCH_SIZE;
    if (!memory_read(&search->process->memory, start, search->words, size))
        return 0;
    uint64_t elsewhere = 0;
    for (size_t at = 0; at + search->cpu->context_words <= size / 8; at += 2) {
        uint64_t pc;
        uint64_t sp;
        if (!search->cpu->read_signal_context(&search->words[at], &pc, &sp))
            continue;
        map_put(&search->hazards->pending, pc, (uint64_t)thread);
        if (sp - start >= size && !elsewhere)
            elsewhere = sp;
    }
    return elsewhere;
}

bool hazards_find(struct hazards *hazards, const struct gate_cpu *cpu,
                  const struct process *process, const struct maps *maps)
{
    hazards_clear(hazards);
    struct search search = { hazards, cpu, process, maps, alloc_checked(malloc(SEARCH_SIZE)) };
    size_t count;
    pid_t *threads = status_threads(process->pid, &count);
    bool are_stopped = true;
    for (size_t i = 0; i < count && are_stopped; i++) {
        struct task_position position;
        struct task_status status;
        if (!status_position(process->pid, threads[i], &position)) {
            are_stopped = !status_read(process->pid, threads[i], &status) || !status.has_memory;
            continue;
        }
        map_put(&hazards->running, position.pc, (uint64_t)threads[i]);
        for (int stacks = 0; maps && position.sp && stacks < MAX_STACKS; stacks++)
            position.sp = search_stack(&search, threads[i], position.sp);
    }
    free(threads);
    free(search.words);
    return are_stopped;
}

void hazards_clear(struct hazards *hazards)
{
    map_clear(&hazards->running);
    map_clear(&hazards->pending);
}
