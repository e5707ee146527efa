#include "engine/threads.h"

#include "base/alloc.h"
#include "gdb/commands.h"
#include "target/status.h"

#include <stdlib.h>
#include <string.h>

/* The registers that can hold a pointer, for each CPU that is known by its stack pointer's name. */
struct register_set {
    const char *stack_pointer;
    const char *general; /* each name between spaces */
    const char *vector;  /* likewise; all are dead in a system call */
};

static const struct register_set sets[] = {
    { "rsp", " rax rbx rcx rdx rsi rdi rbp r8 r9 r10 r11 r12 r13 r14 r15 fs_base gs_base ",
      " xmm0 xmm1 xmm2 xmm3 xmm4 xmm5 xmm6 xmm7 xmm8 xmm9 xmm10 xmm11 xmm12 xmm13 xmm14 xmm15 " },
    { "esp", " eax ebx ecx edx esi edi ebp gs_base ", "" },
    { "sp",
      " x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 x23 x24"
      " x25 x26 x27 x28 x29 x30 tpidr r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 lr ",
      "" },
    { "r1",
      " r0 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15 r16 r17 r18 r19 r20 r21 r22 r23 r24 r25"
      " r26 r27 r28 r29 r30 r31 ",
      "" },
};

/* gdb's numbers for them, each after a space. The stack pointer's is the first. */
struct register_numbers {
    struct buffer general, vector;
};

static bool is_listed(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = list; length && (at = strstr(at, name)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static void add_numbers(struct buffer *numbers, const struct mi_value *names, const char *list)
{
    size_t number = 0;
    for (const struct mi_value *name = names->first; name; name = name->next, number++)
        if (name->text && is_listed(list, name->text))
            buffer_printf(numbers, " %zu", number);
}

static bool choose_registers(struct gdb *gdb, int thread, struct register_numbers *numbers,
                             struct error *err)
{
    if (!gdb_command(gdb, err, "-data-list-register-names --thread %d", thread))
        return false;
    const struct mi_value *names = mi_find(gdb_results(gdb), "register-names");
    for (size_t i = 0; names && i < COUNT_OF(sets) && !numbers->general.size; i++) {
        char *pointer = alloc_printf(" %s ", sets[i].stack_pointer);
        add_numbers(&numbers->general, names, pointer);
        free(pointer);
        if (numbers->general.size) {
            add_numbers(&numbers->general, names, sets[i].general);
            add_numbers(&numbers->vector, names, sets[i].vector);
        }
    }
    return numbers->general.size || error_set(err, "the registers of this CPU are not known");
}

static void add_word(struct thread_state *state, uint64_t word)
{
    if (state->word_count < THREAD_WORDS)
        state->words[state->word_count++] = word;
}

/* TEXT is a number, or the union of all the ways to view a vector. */
static void add_value(struct thread_state *state, const char *text)
{
    static const char halves[] = "v2_int64 = {";
    const char *vector = strstr(text, halves);
    char *rest = NULL;
    add_word(state, strtoull(vector ? vector + strlen(halves) : text, &rest, 16));
    if (vector && *rest == ',')
        add_word(state, strtoull(rest + 1, NULL, 16));
}

static bool read_thread(struct gdb *gdb, pid_t pid, int number,
                        const struct register_numbers *numbers, struct thread_state *state,
                        struct error *err)
{
    struct task_position position;
    bool is_in_call = status_position(pid, state->thread, &position) && position.call >= 0;
    if (!gdb_command(gdb, err, "-data-list-register-values --thread %d x%s%s", number,
                     buffer_text(&numbers->general),
                     is_in_call ? "" : buffer_text(&numbers->vector)))
        return false;
    const struct mi_value *values = mi_find(gdb_results(gdb), "register-values");
    for (const struct mi_value *item = values ? values->first : NULL; item; item = item->next) {
        const char *text = mi_find_text(item, "value");
        add_value(state, text ? text : "");
    }
    state->stack_pointer = state->words[0];
    return true;
}

/* gdb still lists a main thread that has exited. */
static bool has_exited(pid_t pid, pid_t thread)
{
    struct task_status status;
    return !status_read(pid, thread, &status) || !status.has_memory;
}

bool threads_visit(struct gdb *gdb, pid_t pid, thread_visitor *visit, void *context,
                   struct error *err)
{
    if (!gdb_command(gdb, err, "-thread-info"))
        return false;
    const struct mi_value *list = mi_find(gdb_results(gdb), "threads");
    size_t listed = 0;
    for (const struct mi_value *item = list ? list->first : NULL; item; item = item->next)
        listed++;
    struct thread_state *states = alloc_zeroed(listed, sizeof *states);
    int *ids = alloc_zeroed(listed, sizeof *ids);
    listed = 0;
    for (const struct mi_value *item = list ? list->first : NULL; item; item = item->next) {
        ids[listed] = (int)gdb_number(item, "id");
        states[listed++].thread = gdb_thread_task(item);
    }

    struct register_numbers numbers = { 0 };
    size_t count = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < listed; i++) {
        states[count].thread = states[i].thread;
        if ((numbers.general.size || choose_registers(gdb, ids[i], &numbers, err)) &&
            read_thread(gdb, pid, ids[i], &numbers, &states[count], err))
            count++;
        else
            ok = has_exited(pid, states[i].thread);
    }
    ok = ok && (count || error_set(err, "the target has ended"));
    if (ok)
        visit(context, states, count);
    buffer_clear(&numbers.general);
    buffer_clear(&numbers.vector);
    free(ids);
    free(states);
    return ok;
}
