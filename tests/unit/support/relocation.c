#include "relocation.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define JUMP 5
#define LEA 8 /* a stub's own code starts and ends with one, which moves the stack pointer */

/* Where WORD is in the instruction, as a whole word; or NULL. */
static const char *find_word(const struct listed *item, const char *word)
{
    const char *at = strstr(item->text, word);
    size_t size = strlen(word);
    return at && (at == item->text || at[-1] == ' ') && (!at[size] || at[size] == ' ') ? at : NULL;
}

static bool is_tied_to_its_address(const struct listed *item)
{
    static const char *const words[] = { "syscall", "sysenter", "int", "int1",  "int3", "hlt",
                                         "ud0",     "ud1",      "ud2", "lcall", "ljmp", "(bad)" };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (find_word(item, words[i]))
            return true;
    return strstr(item->text, "%eip") || (find_word(item, "call") && strstr(item->text, "%rsp"));
}

static bool is_padding(const struct listed *item)
{
    return strstr(item->text, "nop") || find_word(item, "xchg %ax,%ax") || find_word(item, "int3");
}

static bool is_code(const struct module *module, uint64_t address)
{
    uint64_t start;
    uint64_t end;
    for (size_t i = 0; module_code_range(module, i, &start, &end); i++)
        if (address >= start && address < end)
            return true;
    return false;
}

/* Any operand may be a table, which ends where it stops leading to code, or the next begins. */
void relocation_follow_tables(struct module *module, struct listing *code)
{
    struct map cases = { 0 };
    struct map_entry table;
    for (size_t cursor = 0; map_next(&code->targets, &cursor, &table);) {
        int32_t offset;
        for (uint64_t at = table.key; !is_code(module, at); at += sizeof offset) {
            const uint8_t *bytes = module_bytes(module, at, sizeof offset);
            if (!bytes || (at > table.key && map_get(&code->targets, at, NULL)))
                break;
            memcpy(&offset, bytes, sizeof offset);
            uint64_t target = table.key + (uint64_t)offset;
            if (!is_code(module, target))
                break;
            if (listing_at(code, target))
                map_put(&cases, target, table.value);
        }
    }
    for (size_t cursor = 0; map_next(&cases, &cursor, &table);)
        map_put(&code->targets, table.key, table.value);
    map_clear(&cases);
}

static const char *judge_displaced(const struct entry_plan *plan, const struct listed *item)
{
    uint64_t end = plan->place + plan->length;
    bool has_left = false;
    for (; item->address < end; item++) {
        if (has_left && !is_padding(item))
            return "code that does not follow from the entry is replaced";
        if (!has_left && is_tied_to_its_address(item))
            return "an instruction that is tied to its address is moved";
        if (find_word(item, "call") && item[1].address < plan->place + JUMP)
            return "a call returns into the jump";
        has_left |= find_word(item, "ret") || find_word(item, "jmp");
    }
    /* The listing has no end for the last instruction of a section. */
    return item->address == end || has_left ? NULL : "the displaced bytes split an instruction";
}

const char *relocation_judge_plan(const struct entry_plan *plan, const struct listing *code,
                                  const struct map *entries)
{
    const struct listed *first = listing_at(code, plan->function);
    if (!first)
        return "objdump sees no instruction at the entry";
    first += find_word(first, "endbr64") != NULL;
    if (plan->place != first->address || plan->length < JUMP)
        return "the jump is in the wrong place";
    const uint8_t *bytes = module_bytes(plan->module, plan->place, plan->length);
    if (!bytes || memcmp(bytes, plan->original, plan->length) != 0)
        return "the saved bytes are not the file's";
    for (uint64_t at = plan->function + 1; at < plan->place + JUMP; at++) {
        if (map_get(&code->targets, at, NULL))
            return "an instruction leads into the replaced bytes";
        if (map_get(entries, at, NULL))
            return "a function starts in the replaced bytes";
    }
    return judge_displaced(plan, first);
}

bool relocation_moves_call(const struct entry_plan *plan, const struct listing *code)
{
    const struct listed *item = listing_at(code, plan->place);
    for (; item->address < plan->place + plan->length; item++)
        if (find_word(item, "call"))
            return true;
    return false;
}

const char *relocation_gather(struct relocation *relocation, const struct stub *stub,
                              struct buffer *bytes)
{
    uint64_t start = stub->moved[0] - relocation->address;
    uint64_t last = stub->moved[relocation->plan->length] - relocation->address;
    if (start < GATE_SITE_SIZE + LEA || start > last || last > GATE_STUB_SIZE - JUMP)
        return "the copy is outside the stub";
    memcpy(relocation->moved, stub->moved, sizeof stub->moved);
    relocation->offset = bytes->size;
    buffer_add(bytes, stub->jump, JUMP);
    buffer_add(bytes, stub->bytes + GATE_SITE_SIZE, LEA);
    buffer_add(bytes, stub->bytes + start - LEA, LEA + last - start + JUMP);
    return NULL;
}

struct cursor {
    const struct listed *item;
    uint64_t shift; /* from the listing's addresses to the process's */
};

/* Step over an instruction if it is TEXT, and leads to TARGET or has none. */
static bool take(struct cursor *copy, const char *text, uint64_t target)
{
    const struct listed *item = copy->item;
    if (strcmp(item->text, text) != 0 ||
        (item->has_target ? item->target + copy->shift : 0) != target)
        return false;
    copy->item++;
    return true;
}

static bool take_stack_move(struct cursor *copy, const char *sign)
{
    char text[sizeof copy->item->text];
    (void)snprintf(text, sizeof text, "lea %s%#x(%%rsp),%%rsp", sign, gate_host_cpu()->stub_depth);
    return take(copy, text, 0);
}

/* Instructions that push ADDRESS, and change no other register and no flag. */
static bool take_push(struct cursor *copy, uint64_t address)
{
    char low[sizeof copy->item->text];
    char high[sizeof low];
    (void)snprintf(low, sizeof low, "movl $0x%" PRIx32 ",(%%rsp)", (uint32_t)address);
    (void)snprintf(high, sizeof high, "movl $0x%" PRIx64 ",0x4(%%rsp)", address >> 32);
    return take(copy, "call", copy->item->address + copy->shift + JUMP + 1) &&
           take(copy, "int3", 0) && take(copy, low, 0) && take(copy, high, 0);
}

static const char *take_copy_of(struct cursor *copy, const struct listed *item, uint64_t bias)
{
    char text[sizeof item->text];
    const char *call = find_word(item, "call");
    if (call && !take_push(copy, item[1].address + bias))
        return "a call does not push its old return address";
    if (item->is_branch) { /* whose prefixes are hints or padding */
        const char *space = strrchr(item->text, ' ');
        const char *name = call ? "jmp" : space ? space + 1 : item->text;
        (void)snprintf(text, sizeof text, "%.*s", (int)strcspn(name, ","), name);
    } else if (call) {
        (void)snprintf(text, sizeof text, "%.*sjmp%s", (int)(call - item->text), item->text,
                       call + strlen("call"));
    } else {
        memcpy(text, item->text, sizeof text);
    }
    return take(copy, text, item->has_target ? item->target + bias : 0)
               ? NULL
               : "an instruction's copy has another effect";
}

const char *relocation_judge_copy(const struct relocation *relocation, const struct listing *code,
                                  const struct listing *copies)
{
    const struct entry_plan *plan = relocation->plan;
    uint64_t place = plan->place + relocation->bias;
    struct cursor copy = { listing_at(copies, relocation->offset), place - relocation->offset };
    if (!copy.item || !take(&copy, "jmp", relocation->address + GATE_SITE_SIZE) ||
        !take_stack_move(&copy, "-"))
        return "the entry does not jump to the start of the stub";
    if (!take_stack_move(&copy, ""))
        return "the copy does not follow the stub's own code";
    copy.shift = relocation->moved[0] - copy.item->address;
    uint64_t moved[COUNT_OF(relocation->moved)] = { 0 };
    const struct listed *item = listing_at(code, plan->place);
    for (; item->address < plan->place + plan->length; item++) {
        moved[item->address - plan->place] = copy.item->address + copy.shift;
        const char *fault = take_copy_of(&copy, item, relocation->bias);
        if (fault)
            return fault;
    }
    moved[plan->length] = copy.item->address + copy.shift;
    if (!take(&copy, "jmp", place + plan->length))
        return "the jump back misses the next instruction";
    return memcmp(moved, relocation->moved, sizeof moved) != 0 ? "the table of moves is wrong"
                                                               : NULL;
}
