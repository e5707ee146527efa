/* The parts of struct gate_cpu for x86-64. */
#ifndef ENGINE_GATE_X86_64_X86_64_H
#define ENGINE_GATE_X86_64_X86_64_H

#include "engine/gate/cpu.h"

#define JUMP_SIZE 5

/* Offsets in the blob. Those between SITE and RET are of the ends of instructions that are filled
 * in, and are 0 where a stub has no such instruction. */
struct stub_template {
    uint32_t site, gate_switch, thread, counter, lane;
    uint32_t ret; /* returns in the function's place */
    uint32_t end;
};

/* The start of the blob, as entry.S lays it out. */
struct blob_index {
    uint32_t slow_entry;
    uint32_t framed_start, framed_end; /* between these, rbx points at the struct gate_frame */
    uint32_t call_return;
    struct stub_template count;
    struct stub_template bytes[3];   /* the size is the first argument, the second, their product */
    struct stub_template release[2]; /* the pointer is the first argument, the second */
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
