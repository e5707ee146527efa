/* The parts of struct gate_cpu for x86-64. */
#ifndef ENGINE_GATE_X86_64_X86_64_H
#define ENGINE_GATE_X86_64_X86_64_H

#include "engine/gate/cpu.h"

#define JUMP_SIZE 5

/* Offsets in the blob: of a stub's site, of the instruction that reads the thread pointer, of the
 * one that returns in the function's place, and of its end. The middle two may be 0. */
struct stub_template {
    uint32_t site, thread, ret, end;
};

/* The start of the blob, as entry.S lays it out. */
struct blob_index {
    uint32_t slow_entry;
    uint32_t framed_start, framed_end; /* between these, rbx points at the struct gate_frame */
    uint32_t call_return;
    struct stub_template count, bytes, release;
};

extern const uint8_t x86_64_blob[];
extern const uint32_t x86_64_blob_size;

static inline const struct blob_index *x86_64_index(void)
{
    return (const void *)x86_64_blob;
}

void x86_64_plan(struct entry_plan *const *plans, size_t count, const struct memory *memory,
                 uint64_t bias);
const char *x86_64_build(const struct stub_request *request, struct stub *stub);

#endif
