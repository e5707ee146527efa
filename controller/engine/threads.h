/* Reading the registers of a local process whose threads gdb has all stopped. */
#ifndef ENGINE_THREADS_H
#define ENGINE_THREADS_H

#include "engine/engine.h"

/* VISIT is called only if every thread of process PID could be read. */
bool threads_visit(struct gdb *gdb, pid_t pid, thread_visitor *visit, void *context,
                   struct error *err);

#endif
