#include "engine/breakpoint/backtrace.h"

#include "base/alloc.h"
#include "engine/breakpoint/retrace.h"
#include "gdb/commands.h"

#include <stdlib.h>
#include <string.h>

/* MI does not mark made-up frames, and a run of equal addresses may be inlining or recursion. Only
 * `info frame` tells, so it is asked once for each new address and the answer is kept as a shape:
 * the number of frames that gdb lists there, or this. */
#define SHAPE_TAIL_CALL 0

enum level_kind {
    LEVEL_REAL,
    LEVEL_INLINED,
    LEVEL_TAIL_CALL,
};

struct level {
    uint64_t address;
    bool is_signal;
    enum level_kind kind;
};

struct levels {
    struct level *items;
    size_t count, capacity;
    bool has_kinds;
};

static void read_levels(const struct mi_value *results, struct levels *levels)
{
    const struct mi_value *list = mi_find(results, "stack");
    for (const struct mi_value *frame = list ? list->first : NULL; frame; frame = frame->next) {
        const char *function = mi_find_text(frame, "func");
        levels->items =
            alloc_grow(levels->items, &levels->capacity, levels->count + 1, sizeof *levels->items);
        levels->items[levels->count++] = (struct level){
            .address = gdb_number(frame, "addr"),
            .is_signal = function && strcmp(function, "<signal handler called>") == 0,
        };
    }
}

static bool read_kinds(struct gdb *gdb, int thread, struct levels *levels, struct error *err)
{
    if (!gdb_command(gdb, err,
                     "-interpreter-exec --thread %d console \"frame apply %zu -q -s info frame\"",
                     thread, levels->count))
        return false;
    static const char heading[] = "Stack level ";
    size_t level = SIZE_MAX;
    for (const char *line = gdb_console(gdb); *line; line += *line == '\n') {
        if (strncmp(line, heading, strlen(heading)) == 0)
            level = strtoul(line + strlen(heading), NULL, 10);
        else if (level < levels->count && strncmp(line, " inlined into frame", 19) == 0)
            levels->items[level].kind = LEVEL_INLINED;
        else if (level < levels->count && strncmp(line, " tail call frame", 16) == 0)
            levels->items[level].kind = LEVEL_TAIL_CALL;
        line += strcspn(line, "\n");
    }
    levels->has_kinds = true;
    return true;
}

static bool find_shape(struct backtracer *tracer, int thread, struct levels *levels, size_t at,
                       uint64_t *shape, struct error *err)
{
    /* gdb reads the innermost frame, an interrupted one and a caller each in its own way. */
    uint64_t role = at == 0 ? 0 : levels->items[at - 1].is_signal ? 1 : 2;
    uint64_t key = levels->items[at].address << 2 | role;
    if (map_get(&tracer->shapes, key, shape))
        return true;
    if (!levels->has_kinds && !read_kinds(tracer->gdb, thread, levels, err))
        return false;
    size_t last = at;
    while (last < levels->count && levels->items[last].kind == LEVEL_INLINED)
        last++;
    *shape = last - at + 1;
    if (last == levels->count)
        return true; /* cut off in the middle, so not worth keeping */
    if (levels->items[last].kind == LEVEL_TAIL_CALL)
        *shape = SHAPE_TAIL_CALL;
    map_put(&tracer->shapes, key, *shape);
    return true;
}

/* IS_CUT says that gdb went on into code that is in no module. */
static void correct(struct backtracer *tracer, int thread, const struct space *space,
                    struct callstack *stack, bool is_cut)
{
    if (!tracer->retracer)
        tracer->retracer = retracer_create(tracer->gdb);
    size_t sound = retracer_judge(tracer->retracer, thread, space, stack);
    tracer->was_retraced =
        (sound != SIZE_MAX || is_cut) &&
        retracer_take(tracer->retracer, thread, space, stack, &tracer->interrupted);
    if (!tracer->was_retraced && sound != SIZE_MAX) {
        stack->depth = sound;
        stack->is_truncated = true;
    }
}

bool backtracer_take(struct backtracer *tracer, int thread, const struct abi *abi,
                     const struct space *space, struct callstack *stack, struct error *err)
{
    /* Such stacks come in runs, and gdb is slowest where it guesses. */
    if (tracer->was_retraced &&
        retracer_take(tracer->retracer, thread, space, stack, &tracer->interrupted) &&
        retracer_judge(tracer->retracer, thread, space, stack) != SIZE_MAX)
        return true;
    size_t limit = 2 * stack->max_depth + 16;
    callstack_reset(stack);
    tracer->interrupted = 0;
    if (!gdb_command(tracer->gdb, err, "-stack-list-frames --thread %d 0 %zu", thread, limit - 1))
        return false;
    struct levels levels = { 0 };
    read_levels(gdb_results(tracer->gdb), &levels);
    if (abi && abi->root_returns_to_zero && levels.count > 1 &&
        !levels.items[levels.count - 1].address)
        levels.count--;
    bool ok = true;
    size_t at = 0;
    while (at < levels.count) {
        const struct level *level = &levels.items[at];
        bool was_interrupted = at > 0 && level[-1].is_signal;
        if (was_interrupted && !tracer->interrupted)
            tracer->interrupted = level->address;
        uint64_t shape = 1;
        if (space_find(space, level->address) &&
            !(ok = find_shape(tracer, thread, &levels, at, &shape, err)))
            break;
        bool is_exact = at == 0 || was_interrupted || level->is_signal;
        if (shape != SHAPE_TAIL_CALL && !callstack_push(stack, space, level->address, is_exact))
            break;
        at += shape == SHAPE_TAIL_CALL ? 1 : shape;
    }
    if (at >= limit)
        stack->is_truncated = true;
    if (ok)
        correct(tracer, thread, space, stack, at < levels.count && stack->depth < stack->max_depth);
    free(levels.items);
    return ok && (stack->depth || error_set(err, "gdb gave no backtrace"));
}

void backtracer_forget(struct backtracer *tracer)
{
    map_clear(&tracer->shapes);
    retracer_destroy(tracer->retracer);
    tracer->retracer = NULL;
    tracer->was_retraced = false;
}
