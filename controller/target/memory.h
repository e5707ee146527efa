/* Reading the target's memory, whether through /proc, a copy or a debugger. */
#ifndef TARGET_MEMORY_H
#define TARGET_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct memory {
    /* Read all SIZE bytes at ADDRESS, or return false. */
    bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
    void *context;
};

static inline bool memory_read(const struct memory *memory, uint64_t address, void *bytes,
                               size_t size)
{
    return memory->read(memory->context, address, bytes, size);
}

#endif
