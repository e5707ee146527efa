/* Building a site's stub: a copy of the template, then the displaced instructions, made to act as
 * they did where they were. */
#include "engine/gate/x86_64/decode.h"

#include "engine/gate/x86_64/x86_64.h"

#include <assert.h>
#include <string.h>
#include <sys/auxv.h>

#define HAS_FSGSBASE 2 /* in AT_HWCAP2, from Linux 5.9 */
#define MODRM_OPERATION 0x38
#define MODRM_JUMP 0x20
#define MOST_RELOCATED 64 /* two branches, a call and the jump back */

struct writer {
    uint8_t *bytes;
    uint64_t address; /* of BYTES */
    size_t used;
    bool is_out_of_reach;
};

static void put(struct writer *writer, const void *bytes, size_t size)
{
    memcpy(writer->bytes + writer->used, bytes, size);
    writer->used += size;
}

/* Make the four bytes at AT lead to TARGET, from the end of what has been written. */
static void aim(struct writer *writer, size_t at, uint64_t target)
{
    int64_t distance = (int64_t)(target - (writer->address + writer->used));
    int32_t narrow = (int32_t)distance;
    writer->is_out_of_reach |= narrow != distance;
    memcpy(writer->bytes + at, &narrow, sizeof narrow);
}

static void put_branch(struct writer *writer, const uint8_t *opcode, size_t size, uint64_t target)
{
    put(writer, opcode, size);
    writer->used += 4;
    aim(writer, writer->used - 4, target);
}

static void put_jump(struct writer *writer, uint64_t target)
{
    put_branch(writer, (const uint8_t[]){ 0xe9 }, 1, target);
}

/* A moved call must still return into the function, or exceptions could not pass through it. A real
 * call makes the room, which keeps the CPU's prediction of later returns in step. */
static void put_return_address(struct writer *writer, uint64_t address)
{
    const uint32_t halves[] = { (uint32_t)address, (uint32_t)(address >> 32) };
    put(writer, (const uint8_t[]){ 0xe8, 1, 0, 0, 0, 0xcc }, 6); /* call over an int3 */
    put(writer, (const uint8_t[]){ 0xc7, 0x04, 0x24 }, 3);       /* movl $low, (%rsp) */
    put(writer, &halves[0], 4);
    put(writer, (const uint8_t[]){ 0xc7, 0x44, 0x24, 0x04 }, 4); /* movl $high, 4(%rsp) */
    put(writer, &halves[1], 4);
}

static void relocate(struct writer *writer, const uint8_t *bytes, uint64_t address,
                     const struct instruction *instruction)
{
    if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL)
        put_return_address(writer, address + instruction->length);
    if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP) {
        put_jump(writer, instruction->target);
    } else if (instruction->flow == FLOW_BRANCH) {
        const uint8_t opcode[] = { 0x0f, 0x80 | instruction->condition };
        put_branch(writer, opcode, sizeof opcode, instruction->target);
    } else {
        size_t start = writer->used;
        put(writer, bytes, instruction->length);
        uint8_t *modrm = &writer->bytes[start + instruction->modrm_at];
        if (instruction->flow == FLOW_INDIRECT_CALL)
            *modrm = (uint8_t)((*modrm & ~MODRM_OPERATION) | MODRM_JUMP);
        if (instruction->displacement_at)
            aim(writer, start + instruction->displacement_at, instruction->target);
    }
}

/* Arguments elsewhere than the stubs expect them are left to the slow path. */
static const struct stub_template *choose_template(struct gate_site *site)
{
    const struct blob_index *index = x86_64_index();
    const struct role *role = &site->role;
    if (site->is_always_slow || role->kind == ROLE_COUNT)
        return &index->count;
    if (role->kind == ROLE_RELEASE && role->pointer_at <= 2)
        return &index->release[role->pointer_at - 1];
    if (role->kind == ROLE_ALLOCATE && role->size_at + role->count_at <= (role->count_at ? 3 : 2) &&
        role->size_at != role->count_at)
        return &index->bytes[role->count_at ? 2 : role->size_at - 1];
    site->is_always_slow = true;
    return &index->count;
}

/* Overwrite the SIZE bytes that end at the template's offset END, unless that is 0. */
static void fill(const struct writer *writer, const struct stub_template *template, uint32_t end,
                 const void *bytes, size_t size)
{
    if (end)
        memcpy(writer->bytes + (end - template->site) - size, bytes, size);
}

static void put_template(struct writer *writer, const struct stub_request *request,
                         struct stub *stub)
{
    struct gate_site site = request->site;
    const struct stub_template *template = choose_template(&site);
    assert(template->end - template->site + MOST_RELOCATED <= GATE_STUB_SIZE);
    put(writer, x86_64_blob + template->site, template->end - template->site);
    site.entry = request->blob + x86_64_index()->slow_entry;
    site.call_return = request->blob + x86_64_index()->call_return;
    if (!site.callee)
        site.callee = writer->address + writer->used;
    stub->returns_at = writer->address + (template->ret - template->site);
    memcpy(writer->bytes, &site, sizeof site);
    fill(writer, template, template->gate_switch, &site.switch_address, 8);
    fill(writer, template, template->counter, &site.counter, 4);
    fill(writer, template, template->lane, &site.lane, 4);
    /* Any other way to the thread pointer can fault. Without it all threads share one counter. */
    if (!(getauxval(AT_HWCAP2) & HAS_FSGSBASE))
        fill(writer, template, template->thread, (const uint8_t[]){ 0xba, 0, 0, 0, 0 },
             5); /* mov $0, %edx */
}

const char *x86_64_build(const struct stub_request *request, struct stub *stub)
{
    const struct entry_plan *plan = request->plan;
    uint64_t place = plan->place + request->bias;
    *stub = (struct stub){ 0 };
    struct writer writer = { .bytes = stub->bytes, .address = request->address };
    put_template(&writer, request, stub);
    struct instruction instruction;
    for (size_t at = 0; at < plan->length; at += instruction.length) {
        if (!decode(plan->original + at, plan->length - at, place + at, &instruction))
            return "starts with an instruction that cannot be decoded";
        if (request->has_shadow_stack &&
            (instruction.flow == FLOW_CALL || instruction.flow == FLOW_INDIRECT_CALL))
            return "starts with a call, which cannot be moved under a shadow stack";
        stub->moved[at] = writer.address + writer.used;
        relocate(&writer, plan->original + at, place + at, &instruction);
    }
    stub->moved[plan->length] = writer.address + writer.used;
    put_jump(&writer, place + plan->length);

    struct writer entry = { .bytes = stub->jump, .address = place };
    put_jump(&entry, request->address + GATE_SITE_SIZE);
    return writer.is_out_of_reach || entry.is_out_of_reach
               ? "refers to something too far from any free memory"
               : NULL;
}
