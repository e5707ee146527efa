/* Running and stopping a process through a stub, in non-stop or in all-stop mode. */
#ifndef ENGINE_REMOTE_STUB_H
#define ENGINE_REMOTE_STUB_H

#include "engine/breakpoint/driver.h"

/* Connect gdb to the socket that our descriptor PLACE stands for, and hold the target. */
bool stub_connect(struct driver *driver, int place, struct error *err);

bool stub_resume_all(struct driver *driver, struct error *err);

/* As in struct driver_ops. */
bool stub_resume(struct driver *driver, int thread, const char *signal_name, struct error *err);

/* As driver_halt(). In all-stop mode the stub may ignore the interrupt, which is no error. */
bool stub_halt(struct driver *driver, bool *is_halted, struct error *err);

#endif
