/* Reading the target's memory, whether through /proc, a copy or a debugger. */
#ifndef TARGET_MEMORY_H
#define TARGET_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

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

/* A word of 4 or 8 bytes, in this machine's byte order. */
static inline uint64_t memory_word(const uint8_t *bytes, size_t word_size)
{
    uint64_t wide;
    uint32_t narrow;
    if (word_size == sizeof wide) {
        memcpy(&wide, bytes, sizeof wide);
        return wide;
    }
    memcpy(&narrow, bytes, sizeof narrow);
    return narrow;
}

#endif
