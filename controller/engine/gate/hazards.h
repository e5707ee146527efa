/* Where the stopped threads of a process will resume. */
#ifndef ENGINE_GATE_HAZARDS_H
#define ENGINE_GATE_HAZARDS_H

#include "base/map.h"
#include "engine/gate/cpu.h"
#include "target/maps.h"
#include "target/process.h"

/* A zeroed struct hazards is empty. The maps' keys are addresses. */
struct hazards {
    struct map running; /* the threads' own PCs */
    struct map pending; /* those in signal frames, to which a handler will return */
};

/* False if some thread is not stopped. The signal frames are looked for only if MAPS is not NULL.
 * Their values are the ids of their threads; a frame may be a dead one that is still in memory. */
bool hazards_find(struct hazards *hazards, const struct gate_cpu *cpu,
                  const struct process *process, const struct maps *maps);

void hazards_clear(struct hazards *hazards);

#endif
