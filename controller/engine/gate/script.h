/* A gdb script that changes the target. gdb finishes a script even if bpsample is killed, so each
 * one takes the target from one sound state to another. Only numbers ever go into its text. */
#ifndef ENGINE_GATE_SCRIPT_H
#define ENGINE_GATE_SCRIPT_H

#include "engine/gate/cpu.h"
#include "gdb/gdb.h"
#include "target/status.h"

/* Zero it, then set CPU. */
struct script {
    const struct gate_cpu *cpu;
    struct buffer text, data;
    uint64_t instruction; /* while a thread is borrowed: the system call instruction that it runs */
};

void script_line(struct script *script, const char *format, ...) PRINTF_LIKE(2, 3);

/* Write at ADDRESS, or at that offset from BASE, a gdb variable, if it is not NULL. */
void script_write(struct script *script, const char *base, uint64_t address, const void *bytes,
                  size_t size);

/* Lend gdb's current thread, whose status is THREAD, to the lines up to script_give_back(). They
 * run with its signals blocked, and are skipped if it cannot be had. INSTRUCTION is the address of
 * any system call instruction. The thread must be detached before it next runs its own code: only
 * that makes the kernel restart a call that it was in. */
void script_borrow(struct script *script, const struct task_status *thread, uint64_t instruction);
void script_give_back(struct script *script);

/* Make a system call with these comma-separated gdb expressions. Its result is in $bp_result,
 * which is negative on failure. */
void script_call(struct script *script, int number, const char *format, ...) PRINTF_LIKE(3, 4);

/* Run it, and leave it empty. */
bool script_run(struct script *script, struct gdb *gdb, struct error *err);
void script_clear(struct script *script);

#endif
