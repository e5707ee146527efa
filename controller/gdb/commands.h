/* Typed commands that both engines use. THREAD is gdb's number for a thread. */
#ifndef GDB_COMMANDS_H
#define GDB_COMMANDS_H

#include "gdb/gdb.h"
#include "target/abi.h"

/* Apply each "NAME VALUE" of a NULL-terminated list. */
bool gdb_set(struct gdb *gdb, const char *const *settings, struct error *err);

/* The named child of an MI tuple as a number in C's notation; 0 if there is none. */
uint64_t gdb_number(const struct mi_value *tuple, const char *name);

/* The value of an integer or pointer EXPRESSION in the thread's innermost frame. */
bool gdb_evaluate(struct gdb *gdb, int thread, const char *expression, uint64_t *value,
                  struct error *err);

/* All SIZE bytes at ADDRESS, as they would be without breakpoints. THREAD may be 0. */
bool gdb_read_memory(struct gdb *gdb, int thread, uint64_t address, void *bytes, size_t size);

/* The kernel's id for the thread that TUPLE, an item of -thread-info, describes; 0 if unknown. */
pid_t gdb_thread_task(const struct mi_value *tuple);

/* Append to SCRIPT a line that makes stopped threads (THREAD, or all if 0) repeat a system call
 * that only the stop interrupted. If a signal handler runs first they still see EINTR. */
void gdb_add_restart(struct buffer *script, const struct abi *abi, int thread);

#endif
