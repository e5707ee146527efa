#include "engine/breakpoint/retrace.h"

#include "base/alloc.h"
#include "base/map.h"
#include "engine/stepper.h"
#include "gdb/commands.h"
#include "symbols/file_match.h"

#include <stdlib.h>
#include <string.h>

#define PIECE_SIZE 1024 /* divides every page size */
#define PIECES 32

struct piece {
    uint64_t start; /* 0 if it is unused */
    uint8_t bytes[PIECE_SIZE];
};

struct retracer {
    struct gdb *gdb;
    const struct cpu *cpu; /* NULL if the host has none */
    struct unwinder *unwinder;
    struct map matches; /* from a module to its enum file_match */

    int thread;
    struct piece pieces[PIECES]; /* of the target's memory, during one backtrace */
};

struct retracer *retracer_create(struct gdb *gdb)
{
    struct retracer *retracer = alloc_zeroed(1, sizeof *retracer);
    retracer->gdb = gdb;
    retracer->cpu = cpu_of_host();
    if (retracer->cpu)
        retracer->unwinder = unwinder_create(retracer->cpu->stack_pointer);
    return retracer;
}

void retracer_destroy(struct retracer *retracer)
{
    if (!retracer)
        return;
    unwinder_destroy(retracer->unwinder);
    map_clear(&retracer->matches);
    free(retracer);
}

static bool can_unwind(const struct retracer *retracer, const struct module *module)
{
    return retracer->cpu && module_machine(module) == retracer->cpu->elf_machine &&
           module_word_size(module) == sizeof(uint64_t);
}

/* gdb opens a library by the name that the dynamic linker has for it, whatever is there now. */
static void compare_files(struct retracer *retracer, int thread, const struct space *space)
{
    struct error ignored;
    if (!gdb_command(retracer->gdb, &ignored, "-file-list-shared-libraries --thread %d", thread))
        return;
    const struct mi_value *list = mi_find(gdb_results(retracer->gdb), "shared-libraries");
    for (const struct mi_value *item = list ? list->first : NULL; item; item = item->next) {
        const struct mi_value *ranges = mi_find(item, "ranges");
        const char *path = mi_find_text(item, "host-name");
        const struct loaded_module *loaded =
            ranges && ranges->first ? space_find(space, gdb_number(ranges->first, "from")) : NULL;
        if (loaded && path && gdb_number(item, "symbols-loaded") &&
            !map_get(&retracer->matches, (uintptr_t)loaded->module, NULL))
            map_put(&retracer->matches, (uintptr_t)loaded->module,
                    file_match(loaded->module, path));
    }
}

static enum file_match match_of(struct retracer *retracer, int thread, const struct space *space,
                                struct module *module)
{
    uint64_t match = FILE_UNKNOWN;
    if (map_get(&retracer->matches, (uintptr_t)module, &match))
        return (enum file_match)match;
    size_t count;
    const struct loaded_module *modules = space_modules(space, &count);
    /* gdb is given the program itself, and finds the kernel's code in memory. */
    for (size_t i = 0; i < count; i++)
        if (modules[i].is_executable || module_path(modules[i].module)[0] == '[')
            map_put(&retracer->matches, (uintptr_t)modules[i].module, FILE_SAME);
    if (!map_get(&retracer->matches, (uintptr_t)module, NULL))
        compare_files(retracer, thread, space);
    if (!map_get(&retracer->matches, (uintptr_t)module, &match))
        map_put(&retracer->matches, (uintptr_t)module, match);
    return (enum file_match)match;
}

size_t retracer_judge(struct retracer *retracer, int thread, const struct space *space,
                      const struct callstack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const struct raw_frame *frame = &stack->frames[i];
        if (!frame->module)
            return i + 1;
        enum file_match match = match_of(retracer, thread, space, frame->module);
        if (can_unwind(retracer, frame->module)
                ? match != FILE_SAME || !unwinder_has_rules(retracer->unwinder, frame)
                : match == FILE_DIFFERENT)
            return i + 1;
    }
    if (!stack->depth || stack->is_truncated)
        return SIZE_MAX;
    /* gdb's list does not say when it gave up, as 10.2 can at a signal frame. */
    const struct raw_frame *last = &stack->frames[stack->depth - 1];
    bool has_caller =
        can_unwind(retracer, last->module) && !unwinder_is_root(retracer->unwinder, last);
    return has_caller ? stack->depth : SIZE_MAX;
}

static const struct piece *fetch(struct retracer *retracer, uint64_t start)
{
    struct piece *piece = &retracer->pieces[start / PIECE_SIZE % PIECES];
    if (piece->start == start)
        return start ? piece : NULL;
    if (!gdb_read_memory(retracer->gdb, retracer->thread, start, piece->bytes, PIECE_SIZE))
        return NULL;
    piece->start = start;
    return piece;
}

/* Through gdb, which hides its breakpoints and reaches a remote target too. */
static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (size_t)((address + done) % PIECE_SIZE);
        size_t part = size - done < PIECE_SIZE - offset ? size - done : PIECE_SIZE - offset;
        const struct piece *piece = fetch(context, address + done - offset);
        if (!piece)
            return false;
        memcpy((uint8_t *)bytes + done, piece->bytes + offset, part);
        done += part;
    }
    return true;
}

static bool read_registers(struct retracer *retracer, struct registers *registers)
{
    const char *const *names = retracer->cpu->register_names;
    struct buffer list = { 0 };
    for (size_t i = 0; names[i]; i++)
        buffer_printf(&list, ",(unsigned long long)$%s", names[i]);
    struct error ignored;
    bool ok = gdb_command(retracer->gdb, &ignored,
                          "-data-evaluate-expression --thread %d --frame 0 --language c "
                          "\"{(unsigned long long)$pc%s}\"",
                          retracer->thread, buffer_text(&list));
    buffer_clear(&list);
    const char *text = ok ? mi_find_text(gdb_results(retracer->gdb), "value") : NULL;
    if (!text || *text != '{')
        return false;
    char *end;
    registers->pc = strtoull(text + 1, &end, 10);
    for (size_t i = 0; names[i]; i++) {
        if (*end != ',')
            return false;
        registers->values[i] = strtoull(end + 1, &end, 10);
    }
    return *end == '}';
}

bool retracer_take(struct retracer *retracer, int thread, const struct space *space,
                   struct callstack *stack, uint64_t *interrupted)
{
    struct registers registers = { 0 };
    retracer->thread = thread;
    size_t count;
    const struct loaded_module *program = space_modules(space, &count);
    if (!count || !can_unwind(retracer, program->module) || !read_registers(retracer, &registers))
        return false;
    for (size_t i = 0; i < PIECES; i++)
        retracer->pieces[i].start = 0;
    struct memory memory = { read_memory, retracer };
    struct stepper stepper = { .cpu = retracer->cpu,
                               .space = space,
                               .unwinder = retracer->unwinder,
                               .stack = &memory,
                               .code = &memory };
    callstack_reset(stack);
    *interrupted = 0;
    for (bool is_exact = true; stepper_push(&stepper, stack, registers.pc, is_exact);) {
        uint64_t pointer = registers.values[retracer->cpu->stack_pointer];
        enum unwind_result result = stepper_step(&stepper, stack, &registers);
        if (!stepper_goes_on(&stepper, stack, result, pointer, &registers))
            break;
        is_exact = result == UNWIND_INTERRUPTED;
        if (is_exact && !*interrupted)
            *interrupted = registers.pc;
    }
    return true;
}
