/* The part of a gate that stays in the target from run to run, and the directory that describes it.
 *
 *   switch page   a struct gate_switch
 *   header        these three are read-only and executable, so only a debugger can change them
 *   blob
 *   entries
 *
 * Stubs live in islands, each within a jump's reach of some functions. Nothing here is ever
 * unmapped or rewritten, since a thread may be inside it. Every later release must be able to read
 * this layout, in order to take out the jumps of an earlier one. */
#ifndef ENGINE_GATE_CORE_H
#define ENGINE_GATE_CORE_H

#include "engine/gate/cpu.h"
#include "target/maps.h"
#include "target/process.h"

#define CORE_MAGIC "bpsample\0gate-1" /* the first word also names the memfd */
#define CORE_MAX_ISLANDS 160
#define CORE_MAX_ENTRIES 16384

#define GATE_OVERWRITTEN                                                                           \
    "the target has overwritten the gate's memory, so sampling ends here; "                        \
    "look for a stray write in it"

#define CORE_HEADER GATE_PAGE
#define CORE_BLOB (2 * GATE_PAGE)
#define CORE_ENTRIES (10 * GATE_PAGE)
#define CORE_SIZE (CORE_ENTRIES + CORE_MAX_ENTRIES * sizeof(struct core_entry))

struct core_owner {
    uint64_t pid, start_time, pid_namespace;
};

struct core_island {
    uint64_t address, size, used;
};

struct core_header {
    char magic[16];
    uint64_t blob_hash; /* a gate is reused only by a bpsample with the same blob */
    struct core_owner owner;
    uint64_t shared;     /* the address of the shared area, or 0 */
    uint64_t descriptor; /* one more than a memfd that the target has yet to close, or 0 */
    uint64_t entry_count, island_count;
    struct core_island islands[CORE_MAX_ISLANDS];
};

/* A stub, and the jump to it. The jump is in place exactly if its bytes are there. */
struct core_entry {
    uint64_t place, stub;
    uint8_t jump[GATE_MAX_JUMP], original[GATE_MAX_JUMP];
    uint32_t size; /* of those two */
    uint32_t slot;
};

struct core {
    uint64_t address;
    bool is_on;
    struct core_header header;
    struct core_entry *entries;
    size_t entry_capacity;
};

/* A zeroed struct cores is empty. */
struct cores {
    struct core *items;
    size_t count, capacity;
};

void cores_find(struct cores *cores, const struct maps *maps, const struct memory *memory);
void cores_clear(struct cores *cores);

/* Fail if one is switched on, and its owner is another bpsample that lives. */
bool cores_check_vacant(const struct cores *cores, const struct process *process,
                        struct error *err);

/* The one that this bpsample can use, or NULL. */
struct core *cores_usable(const struct cores *cores, const struct gate_cpu *cpu);

/* The header of a new core, owned by us. */
struct core_header core_new_header(const struct gate_cpu *cpu);

bool cores_have_jumps(const struct cores *cores, const struct memory *memory);
bool core_entry_is_live(const struct core_entry *entry, const struct memory *memory);

#endif
