/* Which modules a process has loaded, and where. */
#ifndef SYMBOLS_SPACE_H
#define SYMBOLS_SPACE_H

#include "base/error.h"
#include "symbols/module.h"
#include "target/memory.h"

#include <sys/types.h>

/* Owns every module that was ever seen, so that a frame can be named after its library was
 * unloaded or its process has gone. The same file is one module, however often it is loaded. */
struct catalogue;

struct catalogue *catalogue_create(void);
void catalogue_destroy(struct catalogue *catalogue);

struct loaded_module {
    struct module *module;
    uint64_t bias;       /* add it to the module's addresses */
    uint64_t start, end; /* in the process */
    bool is_executable;  /* the program itself */
    bool is_linker;      /* the program's interpreter */
    bool is_plugin;      /* loaded by dlopen, not at start-up */
};

struct space;

/* CATALOGUE must outlive the space, which starts empty. */
struct space *space_create(struct catalogue *catalogue);
void space_destroy(struct space *space);

/* Look at the process again, without stopping it. TASK is any living thread of it. New files are
 * opened at once, and their symbols are read when first needed. On failure, which includes a
 * process that has gone, the space stays as it was. Invalidates every struct loaded_module. */
bool space_refresh(struct space *space, pid_t task, const struct memory *memory, struct error *err);

/* Changes whenever a refresh finds a difference, space_is_settled() included. */
uint64_t space_generation(const struct space *space);

/* False if, at the last refresh, the dynamic linker had not yet loaded the program's libraries,
 * or was in the middle of adding or removing one. Always true for a static program. */
bool space_is_settled(const struct space *space);

/* The empty function that the dynamic linker calls around each change (r_brk), or 0 if there is
 * none. Known from the moment of exec, before the linker has run. */
uint64_t space_linker_hook(const struct space *space);

/* In the order in which the dynamic linker searches them: the program comes first. */
const struct loaded_module *space_modules(const struct space *space, size_t *count);

/* The module whose code holds ADDRESS, or NULL. */
const struct loaded_module *space_find(const struct space *space, uint64_t address);

/* A frame as engines report it: good for as long as the catalogue, whatever the process does. */
struct raw_frame {
    struct module *module; /* NULL if the address is in none */
    uint64_t address;      /* the module's own address; without a module, the process's */
    bool is_exact;         /* ADDRESS is about to run; otherwise it is a return address */
};

struct raw_frame space_frame(const struct space *space, uint64_t address, bool is_exact);

#endif
