/* Changing the target, while gdb holds all its threads. */
#ifndef ENGINE_GATE_INSTALL_H
#define ENGINE_GATE_INSTALL_H

#include "engine/gate/channel.h"
#include "engine/gate/patches.h"
#include "engine/gate/script.h"

enum install_result {
    INSTALL_DONE,
    INSTALL_LATER,      /* a thread is in the way; the error says how, should it stay there */
    INSTALL_UNSUITABLE, /* the gate cannot be had in this process */
    INSTALL_FAILED,
};

/* What one stop of the target works with. Zero it, then set the first three members. */
struct installation {
    struct patches *patches;
    struct gdb *gdb;
    struct channel *channel; /* NULL until the gate has been mapped; then the caller's to destroy */

    struct maps maps;
    struct cores cores;
    struct core *core; /* the usable one, or NULL */
    bool was_on;       /* when the target stopped */
    struct script script;
};

/* install.c: make the target's code what the patches want, and switch the gate on. */
enum install_result install_patches(struct installation *job, struct error *err);

/* Take out every jump that is still a gate's. */
bool install_remove(struct installation *job, struct error *err);

/* Read the maps and the cores again. */
bool install_survey(struct installation *job, struct error *err);

void install_clear(struct installation *job);

/* mapping.c: have the target map whatever it lacks of a core, a shared area and islands. */
enum install_result mapping_provide(struct installation *job, struct error *err);

/* Have the target give back the pages of a shared area that we could not map. */
bool mapping_give_back(struct installation *job, struct error *err);

/* Whether the shared area will be mapped by the controller too. */
bool mapping_will_be_shared(const struct process *process);

/* stubs.c: a stub for each patch that is to be installed, an earlier one if that is the same.
 * Adds to the core's directory and to the script. MOVED gets, for each instruction that a jump
 * will cut off, the address of its copy. */
bool stubs_provide(struct installation *job, bool has_shadow_stack, struct map *moved,
                   struct error *err);

/* How many more stubs the patches in HOME need, at most, than the islands near it can hold. */
size_t stubs_shortfall(const struct installation *job, const struct loaded_module *home);

/* settings.c */
struct gate_settings settings_choose(const struct engine_host *host, const struct gate_cpu *cpu);

#endif
