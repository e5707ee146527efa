/* Driving an attached gdb from stop to stop, whether the process is local or behind a stub. */
#ifndef ENGINE_BREAKPOINT_DRIVER_H
#define ENGINE_BREAKPOINT_DRIVER_H

#include "engine/breakpoint/calls.h"

struct driver;

/* What depends on where the process is. */
struct driver_ops {
    /* Bring the host's space and probes up to date. */
    bool (*refresh)(struct driver *driver, struct error *err);

    /* The process has called exec, and the next refresh will be of the new program. */
    bool (*reopen)(struct driver *driver, struct error *err);

    /* As signal_relay_resume(). */
    bool (*resume)(struct driver *driver, int thread, const char *signal_name, struct error *err);

    bool (*is_gone)(const struct driver *driver);
};

/* The first member of an engine's state. Zero it, then set ENGINE and OPS. */
struct driver {
    struct engine engine;
    const struct driver_ops *ops;
    struct gdb *gdb;
    struct traps traps;
    struct hit_counter *counter;
    struct call_follower *follower;
    uint64_t gdb_major;    /* its version */
    const struct abi *abi; /* NULL until the first stop, and for an unknown CPU */
    int thread;            /* of the latest stop */
    bool is_all_stop;      /* one thread's stop holds them all, and gdb is deaf while they run */
    bool needs_debug_information;
    bool awaits_exec; /* the launched child is still a copy of bpsample */
    bool is_sampling;
    bool is_leaving; /* stopped threads stay stopped */
    bool has_ended;
    bool has_warned_of_condition;
};

/* Set GDB up for sampling, before it has a target. It stays the caller's to destroy. */
bool driver_prepare(struct driver *driver, struct gdb *gdb, struct error *err);
void driver_clear(struct driver *driver);

/* Refresh, and move the breakpoints to match. Some thread must be stopped. */
bool driver_follow_modules(struct driver *driver, struct error *err);

/* If an IFUNC is yet to be picked, refresh again when the program reaches main. */
bool driver_watch_main(struct driver *driver, struct error *err);

/* Take in the thread and the CPU of a stop that the caller deals with by itself. */
void driver_note_stop(struct driver *driver, const struct gdb_stop *stop);

/* Deal with the stops that are waiting, and let their threads go on. */
bool driver_handle_stops(struct driver *driver, struct error *err);

/* Forget them instead. Their threads stay stopped. */
void driver_skip_stops(struct driver *driver);

bool driver_count_running(struct driver *driver, size_t *running, struct error *err);

/* Stop every thread, in non-stop mode. Handling the stops that this queues lets them go again. */
bool driver_hold_all(struct driver *driver, struct error *err);

/* The same for good, taking the last samples, so that gdb can detach. */
bool driver_halt(struct driver *driver, struct error *err);

/* As gdb_add_restart(), for every thread. */
void driver_restart_calls(struct driver *driver);

/* Remove every breakpoint from the halted target, and let it go. */
bool driver_detach(struct driver *driver, struct error *err);

#endif
