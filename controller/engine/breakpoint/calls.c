#include "engine/breakpoint/calls.h"

#include "base/alloc.h"
#include "gdb/commands.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct call {
    int thread;
    uint64_t stack_pointer, return_address; /* at its entry */
    uint64_t breakpoint;
    size_t site;
    uint64_t first_argument;
    uint64_t ticket;
    uint64_t old, old_length; /* what it tries to release */

    bool is_drawn;
    struct sample sample;
    struct callstack stack;
};

struct call_follower {
    struct engine_host *host;
    struct traps *traps;
    struct hit_counter *counter;
    struct call *calls; /* that have yet to return, oldest first */
    size_t count, capacity;
    uint64_t tickets;
};

/* A stopped thread. After one failure every value reads as 0. */
struct stop {
    struct call_follower *follower;
    const struct hit *hit;
    struct error *err;
    bool has_failed;
};

struct call_follower *call_follower_create(struct engine_host *host, struct traps *traps,
                                           struct hit_counter *counter)
{
    struct call_follower *follower = alloc_zeroed(1, sizeof *follower);
    *follower = (struct call_follower){ .host = host, .traps = traps, .counter = counter };
    return follower;
}

void call_follower_destroy(struct call_follower *follower)
{
    if (!follower)
        return;
    for (size_t i = 0; i < follower->count; i++)
        callstack_clear(&follower->calls[i].stack);
    free(follower->calls);
    free(follower);
}

PRINTF_LIKE(2, 3)
static uint64_t evaluate(struct stop *stop, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *expression = alloc_vprintf(format, args);
    va_end(args);
    uint64_t value = 0;
    if (!stop->has_failed)
        stop->has_failed = !gdb_evaluate(stop->follower->traps->gdb, stop->hit->thread, expression,
                                         &value, stop->err);
    free(expression);
    return value;
}

static uint64_t argument(struct stop *stop, unsigned position)
{
    const struct abi *abi = stop->hit->abi;
    unsigned in_registers = 0;
    while (in_registers < ABI_REGISTER_ARGUMENTS && abi->arguments[in_registers])
        in_registers++;
    if (position <= in_registers)
        return evaluate(stop, "$%s", abi->arguments[position - 1]);
    return evaluate(stop, "*(unsigned long *) ((char *) $sp + %u)",
                    abi->stack_arguments + (position - in_registers - 1) * abi->word_size);
}

static uint64_t measure_string(const struct memory *memory, uint64_t address, uint64_t limit)
{
    char chunk[256];
    for (uint64_t length = 0; length < limit;) {
        size_t size = sizeof chunk - (size_t)((address + length) % sizeof chunk);
        if (!memory_read(memory, address + length, chunk, size))
            return length;
        size_t found = strnlen(chunk, size);
        length += found;
        if (found < size)
            return length < limit ? length : limit;
    }
    return limit;
}

static uint64_t requested_size(struct stop *stop, const struct role *role)
{
    uint64_t size = role->size_at ? argument(stop, role->size_at) : 0;
    if (role->string_at)
        return 1 + measure_string(&stop->follower->host->process->memory,
                                  argument(stop, role->string_at),
                                  role->size_at ? size : UINT64_MAX);
    return role->count_at ? role_product(size, argument(stop, role->count_at)) : size;
}

static void release(const struct call_follower *follower, enum release_kind kind, uint64_t address,
                    uint64_t length, uint64_t ticket)
{
    struct release event = { kind, address, length, ticket };
    follower->host->on_release(follower->host->context, &event);
}

static void release_arguments(struct stop *stop, const struct role *role)
{
    uint64_t address = argument(stop, role->pointer_at);
    uint64_t length = role->kind == ROLE_RELEASE ? 0 : argument(stop, role->size_at);
    if (address && (length || role->kind == ROLE_RELEASE))
        release(stop->follower, RELEASE_DONE, address, length, 0);
}

static void end_call(struct call_follower *follower, struct call *call)
{
    struct error ignored; /* gdb deletes it by itself when its thread ends */
    if (call->breakpoint)
        gdb_command(follower->traps->gdb, &ignored, "-break-delete %" PRIu64, call->breakpoint);
    callstack_clear(&call->stack);
    size_t later = (size_t)(follower->calls + --follower->count - call);
    memmove(call, call + 1, later * sizeof *call);
}

static struct call *innermost(const struct call_follower *follower, int thread)
{
    for (size_t i = follower->count; i--;)
        if (follower->calls[i].thread == thread)
            return &follower->calls[i];
    return NULL;
}

static bool has_jumped_here(const struct call *outer, const struct call *inner)
{
    return outer->stack_pointer == inner->stack_pointer &&
           outer->return_address == inner->return_address && outer->site != inner->site;
}

/* The call within which ENTERED runs, after ending those that an exception or longjmp has left. */
static struct call *find_outer(struct call_follower *follower, const struct call *entered)
{
    struct call *outer;
    while ((outer = innermost(follower, entered->thread)) &&
           outer->stack_pointer <= entered->stack_pointer && !has_jumped_here(outer, entered)) {
        if (outer->old)
            release(follower, RELEASE_UNDONE, outer->old, outer->old_length, outer->ticket);
        end_call(follower, outer);
    }
    return outer;
}

static void draw_block(struct stop *stop, const struct role *role, struct call *call,
                       bool is_overruling)
{
    struct call_follower *follower = stop->follower;
    uint64_t size = requested_size(stop, role);
    struct sample *sample = &call->sample;
    sample->site = stop->hit->site;
    if (role->kind != ROLE_ALLOCATE)
        call->is_drawn =
            role->kind == ROLE_REMAP || (argument(stop, ROLE_MAP_FLAGS_AT) & ROLE_MAP_ANONYMOUS);
    else if (role->size_at || role->string_at)
        call->is_drawn = hit_counter_draw_bytes(
            follower->counter, (size_t)role_lane(call->return_address, call->stack_pointer, size),
            size, sample);
    else
        call->is_drawn = hit_counter_draw_call(follower->counter, sample);
    if (!is_overruling || sample->mean > 1)
        sample->size = size;
    if (!call->is_drawn)
        return;
    const struct callstack *stack =
        hit_counter_describe(follower->counter, stop->hit, sample, stop->err);
    call->is_drawn = stack != NULL;
    if (!stack)
        return;
    callstack_clear(&call->stack);
    callstack_init(&call->stack, stack->depth);
    memcpy(call->stack.frames, stack->frames, stack->depth * sizeof *stack->frames);
    call->stack.depth = stack->depth;
    call->stack.is_truncated = stack->is_truncated;
}

static void try_release(struct stop *stop, const struct role *role, struct call *call)
{
    const struct engine_host *host = stop->follower->host;
    if (!role->pointer_at || role->kind == ROLE_MAP || call->old)
        return;
    uint64_t old = argument(stop, role->pointer_at);
    call->old_length = role->kind == ROLE_REMAP ? argument(stop, ROLE_OLD_LENGTH_AT) : 0;
    if (role->kind == ROLE_REMAP ? call->old_length == 0 : !host->has_block(host->context, old))
        return;
    call->old = old;
    release(stop->follower, RELEASE_TRIED, old, call->old_length, call->ticket);
}

static void enter(struct stop *stop, const struct role *role)
{
    struct call_follower *follower = stop->follower;
    struct call call = { .thread = stop->hit->thread,
                         .stack_pointer = evaluate(stop, "$sp"),
                         .return_address = evaluate(stop, "%s", stop->hit->abi->return_address),
                         .site = stop->hit->site,
                         .ticket = ++follower->tickets };
    struct call *outer = find_outer(follower, &call);
    if (outer && has_jumped_here(outer, &call)) {
        if (follower->host->probes->sites[outer->site].role.result != RESULT_ROUNDED)
            draw_block(stop, role, outer, true);
        try_release(stop, role, outer);
        return;
    }
    /* One that may throw may be over without having returned, so there the backtrace decides. */
    const struct probes *probes = follower->host->probes;
    if (outer && probes->follows_heap && !probes->sites[outer->site].role.may_throw)
        return;
    draw_block(stop, role, &call, false);
    if (role->kind == ROLE_MAP && !call.is_drawn &&
        (argument(stop, ROLE_MAP_FLAGS_AT) & ROLE_MAP_FIXED))
        release_arguments(stop, role);
    try_release(stop, role, &call);
    if (!call.is_drawn && !call.old && role->result != RESULT_ROUNDED)
        return;
    if (role->result == RESULT_STORED || role->result == RESULT_IN_PLACE)
        call.first_argument = argument(stop, 1);
    follower->calls =
        alloc_grow(follower->calls, &follower->capacity, follower->count + 1, sizeof call);
    follower->calls[follower->count++] = call;
    struct call *kept = &follower->calls[follower->count - 1];
    if (stop->has_failed || !traps_set_for_thread(follower->traps, call.return_address, call.thread,
                                                  &kept->breakpoint, stop->err)) {
        follower->host->lost += call.is_drawn;
        if (call.old)
            release(follower, RELEASE_CONFIRMED, call.old, call.old_length, call.ticket);
        end_call(follower, kept);
    }
}

bool call_follower_enter(struct call_follower *follower, const struct hit *hit, struct error *err)
{
    if (!hit->abi)
        return error_set(err, "blocks cannot be followed on this kind of CPU; -f works on any");
    struct stop stop = { follower, hit, err, false };
    const struct role *role = &follower->host->probes->sites[hit->site].role;
    if (role_releases_only(role))
        release_arguments(&stop, role);
    else if (hit_counter_count(follower->counter, hit))
        enter(&stop, role);
    return !gdb_is_broken(follower->traps->gdb);
}

bool call_follower_awaits(const struct call_follower *follower, const struct hit *hit)
{
    for (size_t i = 0; i < follower->count; i++)
        if (follower->calls[i].thread == hit->thread &&
            follower->calls[i].return_address == hit->address)
            return true;
    return false;
}

bool call_follower_return(struct call_follower *follower, const struct hit *hit, struct error *err)
{
    const struct abi *abi = hit->abi;
    struct stop stop = { follower, hit, err, false };
    /* A deeper call of a recursive function returns to the same address. */
    uint64_t entry_pointer = evaluate(&stop, "$sp") - abi->popped_by_return;
    struct call *call = NULL;
    for (size_t i = 0; i < follower->count; i++)
        if (follower->calls[i].thread == hit->thread &&
            follower->calls[i].stack_pointer == entry_pointer)
            call = &follower->calls[i];
    if (!call)
        return !gdb_is_broken(follower->traps->gdb);
    const struct role *role = &follower->host->probes->sites[call->site].role;
    struct role_outcome outcome =
        role_judge(role, evaluate(&stop, "$%s", abi->result), call->first_argument,
                   call->sample.size, UINT64_MAX >> (64 - 8 * abi->word_size));
    if (outcome.block && role->result == RESULT_STORED)
        outcome.block = evaluate(&stop, "*(unsigned long *) %#" PRIx64, outcome.block);
    if (call->old)
        release(follower, outcome.keeps_old ? RELEASE_UNDONE : RELEASE_CONFIRMED, call->old,
                call->old_length, call->ticket);
    if (call->is_drawn && outcome.block) {
        call->sample.stack = &call->stack;
        call->sample.address = outcome.block;
        call->sample.ticket = call->ticket;
        follower->host->on_sample(follower->host->context, &call->sample);
    }
    end_call(follower, call);
    return !gdb_is_broken(follower->traps->gdb);
}

void call_follower_forget(struct call_follower *follower)
{
    while (follower->count)
        end_call(follower, follower->calls);
}
