#include "engine/gate/core.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "engine/engine.h"
#include "target/status.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(sizeof(struct core_header) <= GATE_PAGE, "the header takes one page");

static bool read_core(struct core *core, uint64_t header_address, const struct memory *memory)
{
    struct core_header *header = &core->header;
    uint64_t switch_value;
    core->address = header_address - CORE_HEADER;
    if (!memory_read(memory, header_address, header->magic, sizeof header->magic) ||
        memcmp(header->magic, CORE_MAGIC, sizeof header->magic) != 0 ||
        !memory_read(memory, header_address, header, sizeof *header) ||
        !memory_read(memory, core->address, &switch_value, sizeof switch_value) ||
        header->entry_count > CORE_MAX_ENTRIES || header->island_count > CORE_MAX_ISLANDS)
        return false;
    core->is_on = switch_value != 0;
    size_t count = (size_t)header->entry_count;
    core->entries = alloc_grow(NULL, &core->entry_capacity, count, sizeof *core->entries);
    if (!memory_read(memory, core->address + CORE_ENTRIES, core->entries,
                     count * sizeof *core->entries))
        header->entry_count = 0;
    return true;
}

void cores_find(struct cores *cores, const struct maps *maps, const struct memory *memory)
{
    cores_clear(cores);
    for (size_t i = 1; i < maps->count; i++) {
        const struct mapping *mapping = &maps->items[i];
        const struct mapping *before = mapping - 1;
        struct core core = { 0 };
        if (!mapping->executable || mapping->writable || mapping->inode || !before->writable ||
            before->end != mapping->start || !read_core(&core, mapping->start, memory))
            continue;
        cores->items = alloc_grow(cores->items, &cores->capacity, cores->count + 1, sizeof core);
        cores->items[cores->count++] = core;
    }
}

void cores_clear(struct cores *cores)
{
    for (size_t i = 0; i < cores->count; i++)
        free(cores->items[i].entries);
    free(cores->items);
    *cores = (struct cores){ 0 };
}

static struct core_owner ourselves(void)
{
    struct stat namespace = { 0 };
    stat("/proc/self/ns/pid", &namespace);
    return (struct core_owner){ (uint64_t)getpid(), status_number(getpid(), STAT_START_TIME),
                                namespace.st_ino };
}

/* Only a gate with our own blob is known to keep its heartbeat at this offset. */
static bool has_heartbeat(const struct core *core, const struct memory *memory)
{
    uint64_t address = core->header.shared + offsetof(struct gate_shared, heartbeat);
    uint64_t beats[2] = { 0 };
    memory_read(memory, address, &beats[0], sizeof beats[0]);
    clock_sleep(250 * MILLISECOND);
    return memory_read(memory, address, &beats[1], sizeof beats[1]) && beats[0] != beats[1];
}

static bool has_living_owner(const struct core *core, const struct memory *memory)
{
    const struct core_owner *owner = &core->header.owner;
    struct core_owner self = ourselves();
    if (!core->is_on || memcmp(owner, &self, sizeof self) == 0)
        return false;
    if (owner->pid_namespace != self.pid_namespace)
        return has_heartbeat(core, memory);
    struct task_status status;
    pid_t pid = (pid_t)owner->pid;
    return status_read(pid, pid, &status) && status.has_memory &&
           !status_has_signal(status.pending, SIGKILL) &&
           status_number(pid, STAT_START_TIME) == owner->start_time;
}

bool cores_check_vacant(const struct cores *cores, const struct process *process, struct error *err)
{
    for (size_t i = 0; i < cores->count; i++)
        if (has_living_owner(&cores->items[i], &process->memory))
            return error_set(
                err,
                "process %d is already being sampled by another bpsample (pid %d); stop that first",
                (int)process->pid, (int)cores->items[i].header.owner.pid);
    return true;
}

bool gate_check_vacant(const struct process *process, struct error *err)
{
    struct maps maps = { 0 };
    struct cores cores = { 0 };
    if (maps_read(&maps, process->task, err))
        cores_find(&cores, &maps, &process->memory);
    bool ok = cores_check_vacant(&cores, process, err);
    cores_clear(&cores);
    maps_clear(&maps);
    return ok;
}

void gate_list_memory(const struct process *process,
                      void (*found)(void *context, uint64_t start, uint64_t end), void *context)
{
    struct maps maps = { 0 };
    struct cores cores = { 0 };
    struct error ignored;
    if (maps_read(&maps, process->task, &ignored))
        cores_find(&cores, &maps, &process->memory);
    for (size_t i = 0; i < cores.count; i++) {
        const struct core *core = &cores.items[i];
        found(context, core->address, core->address + CORE_SIZE);
        /* Another release's area may have another size, but it is a file of its own. */
        const struct mapping *area = maps_find(&maps, core->header.shared);
        for (const struct mapping *part = area;
             area && part < maps.items + maps.count && part->shared && part->inode == area->inode &&
             part->device == area->device;
             part++)
            found(context, part->start, part->end);
    }
    cores_clear(&cores);
    maps_clear(&maps);
}

bool gate_release_child(pid_t pid)
{
    struct process process;
    struct maps maps = { 0 };
    struct cores cores = { 0 };
    struct error ignored;
    if (process_open(&process, pid, &ignored) && maps_read(&maps, process.task, &ignored))
        cores_find(&cores, &maps, &process.memory);
    uint32_t was_waiting = 0;
    for (size_t i = 0; i < cores.count; i++) {
        const uint32_t go = 1;
        uint64_t page = cores.items[i].address;
        if (!was_waiting)
            memory_read(&process.memory, page + offsetof(struct gate_switch, is_waiting),
                        &was_waiting, sizeof was_waiting);
        process_write(&process, page + offsetof(struct gate_switch, may_go), &go, sizeof go);
    }
    cores_clear(&cores);
    maps_clear(&maps);
    process_close(&process);
    return was_waiting;
}

struct core *cores_usable(const struct cores *cores, const struct gate_cpu *cpu)
{
    uint64_t hash = map_hash_bytes(cpu->blob, *cpu->blob_size);
    for (size_t i = 0; i < cores->count; i++)
        if (cores->items[i].header.blob_hash == hash)
            return &cores->items[i];
    return NULL;
}

struct core_header core_new_header(const struct gate_cpu *cpu)
{
    return (struct core_header){ .magic = CORE_MAGIC,
                                 .blob_hash = map_hash_bytes(cpu->blob, *cpu->blob_size),
                                 .owner = ourselves() };
}

bool cores_have_jumps(const struct cores *cores, const struct memory *memory)
{
    for (size_t i = 0; i < cores->count; i++)
        for (size_t j = 0; j < cores->items[i].header.entry_count; j++)
            if (core_entry_is_live(&cores->items[i].entries[j], memory))
                return true;
    return false;
}

bool core_entry_is_live(const struct core_entry *entry, const struct memory *memory)
{
    uint8_t now[GATE_MAX_JUMP];
    return entry->size <= sizeof now && memory_read(memory, entry->place, now, entry->size) &&
           memcmp(now, entry->jump, entry->size) == 0;
}
