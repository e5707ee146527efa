#include "engine/gate/script.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* An error would end the script with the thread's registers still borrowed. This swallows it. */
#define TRY "thread apply $bp_thread -q -s "

#define MAX_SIGNALS 200
#define SET_MASK 2

void script_line(struct script *script, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *line = alloc_vprintf(format, args);
    va_end(args);
    buffer_printf(&script->text, "%s\n", line);
    free(line);
}

void script_write(struct script *script, const char *base, uint64_t address, const void *bytes,
                  size_t size)
{
    size_t start = script->data.size;
    if (!size)
        return;
    buffer_add(&script->data, bytes, size);
    /* gdb adds the offset in the file to the address. */
    script_line(script, "%srestore " GDB_DATA_PATH " binary %s+%" PRIu64 "-%zu %zu %zu",
                script->instruction ? TRY : "", base ? base : "0", address, start, start,
                start + size);
}

/* The restart number comes last, since gdb may reset it when the PC is set. */
static void copy_registers(struct script *script, bool is_saving)
{
    const struct system_call_abi *abi = &script->cpu->calls;
    const char *names[] = { "pc",
                            abi->number,
                            abi->result,
                            abi->arguments[0],
                            abi->arguments[1],
                            abi->arguments[2],
                            abi->arguments[3],
                            abi->arguments[4],
                            abi->arguments[5],
                            abi->clobbered[0],
                            abi->clobbered[1],
                            abi->restart_number };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (is_saving)
            script_line(script, "set var $bp_saved%zu = (long) $%s", i, names[i]);
        else
            script_line(script, "set var $%s = $bp_saved%zu", names[i], i);
    }
}

static void load_call(struct script *script, int number, const char *arguments)
{
    const struct system_call_abi *abi = &script->cpu->calls;
    script_line(script, "set var $pc = %#" PRIx64, script->instruction);
    script_line(script, "set var $%s = -1", abi->restart_number);
    script_line(script, "set var $%s = %d", abi->number, number);
    for (size_t i = 0; *arguments; i++) {
        int length = (int)strcspn(arguments, ",");
        script_line(script, "set var $%s = %.*s", abi->arguments[i], length, arguments);
        arguments += length + (arguments[length] == ',');
    }
}

void script_call(struct script *script, int number, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *arguments = alloc_vprintf(format, args);
    va_end(args);
    load_call(script, number, arguments);
    free(arguments);
    /* To the call's entry, which only SIGSTOP can now delay, and then to its exit. */
    script_line(script, "while $pc == %#" PRIx64 "\ncontinue\nend\ncontinue", script->instruction);
    script_line(script, "set var $bp_result = (long) $%s", script->cpu->calls.result);
}

/* Bring the thread to a stop at which its registers are all that there is to save. */
static void settle_thread(struct script *script, const struct task_status *thread)
{
    const struct system_call_abi *abi = &script->cpu->calls;
    script_line(script, "set var $bp_signal = 0, $bp_code = 0");
    /* Without the sums these variables would become aliases, and assigning to them would write. */
    script_line(script, TRY
                "set var $bp_signal = $_siginfo.si_signo + 0, $bp_code = $_siginfo.si_code + 0");
    /* A ptrace event, in the middle of exec or clone: let the call finish. */
    script_line(script, "if $bp_signal == %d && $bp_code > 255\ncontinue\nloop_continue\nend",
                SIGTRAP);
    /* A handler must not get the borrowed registers. A step delivers the signal on the thread's
     * own, and stops before the handler's first instruction. */
    uint64_t handled = thread->caught & ~(UINT64_C(1) << (SIGTRAP - 1));
    script_line(script, "if $bp_signal > 0 && (%#" PRIx64 "ull >> ($bp_signal - 1) & 1)", handled);
    script_line(script, "stepi\nloop_continue\nend");
    /* A thread inside a restartable sequence must be aborted by the kernel, which happens only when
     * it resumes there. A step is not possible where it would reset the handling of SIGTRAP. */
    if (status_has_signal(thread->blocked | thread->ignored, SIGTRAP))
        return;
    script_line(script, "if $bp_tries == 1 && $%s < 0 && *(char *) $pc != *(char *) %#" PRIx64,
                abi->restart_number, script->instruction);
    script_line(script, "stepi\nloop_continue\nend");
}

/* System calls are caught and not stepped over: the trap of a step would unblock SIGTRAP in a
 * thread that blocks it, and reset its handler. */
void script_borrow(struct script *script, const struct task_status *thread, uint64_t instruction)
{
    const struct system_call_abi *abi = &script->cpu->calls;
    script->instruction = instruction;
    script_line(script, "set scheduler-locking on\ncatch syscall");
    script_line(script, "set var $bp_thread = (int) $_thread, $bp_tries = 0, $bp_borrowed = 0");
    script_line(script, "while !$bp_borrowed && ++$bp_tries <= %d", MAX_SIGNALS);
    settle_thread(script, thread);
    script_line(script, "set var $bp_masks = (long *) ((long) $sp - %u & -16)", abi->red_zone + 16);
    script_line(script, "set var $bp_below0 = $bp_masks[0], $bp_below1 = $bp_masks[1]");
    script_line(script, "set var $bp_masks[0] = -1");
    copy_registers(script, true);
    char *arguments = alloc_printf("%d,$bp_masks,$bp_masks + 1,8", SET_MASK);
    load_call(script, abi->sigprocmask, arguments);
    free(arguments);
    script_line(script, "continue\nif $pc != %#" PRIx64, instruction);
    script_line(script, "continue\nset var $bp_borrowed = 1\nelse");
    copy_registers(script, false);
    script_line(script, "set var $bp_masks[0] = $bp_below0\nend\nend");
    script_line(script, "if $bp_borrowed\nif $%s == 0", abi->result);
}

void script_give_back(struct script *script)
{
    script_call(script, script->cpu->calls.sigprocmask, "%d,$bp_masks + 1,0,8", SET_MASK);
    script_line(script, "end");
    copy_registers(script, false);
    script_line(script, "set var $bp_masks[0] = $bp_below0, $bp_masks[1] = $bp_below1");
    script_line(script, "end\ndelete\nset scheduler-locking off");
    script->instruction = 0;
}

bool script_run(struct script *script, struct gdb *gdb, struct error *err)
{
    bool ok = !script->text.size || gdb_script(gdb, &script->text, &script->data, err);
    script_clear(script);
    return ok;
}

void script_clear(struct script *script)
{
    buffer_clear(&script->text);
    buffer_clear(&script->data);
}
