#include "symbols/unwind.h"

#include "base/alloc.h"
#include "base/map.h"
#include "symbols/debug_file.h"
#include "symbols/expression.h"

#include <stdlib.h>
#include <string.h>

#define MOST_FACTS 65536

struct tables {
    bool has_tried_eh, has_tried_debug, has_looked_for_v8;
    bool is_v8;
    Dwarf_CFI *eh;
    Dwarf *dwarf; /* only if there is a .debug_frame */
    struct image debug_file;
};

/* How to find one value: a run in the unwinder's OPS. */
struct rule {
    uint32_t first_op;
    uint16_t op_count;
    uint16_t number; /* of the register */
};

/* A run in the unwinder's RULES: the frame's address, then each register that the frame saved. */
struct row {
    uint32_t first_rule;
    uint8_t rule_count; /* 0 if the address is not described */
    uint8_t return_register;
    bool is_signal, is_root;
};

struct unwinder {
    unsigned stack_pointer;
    struct tables *tables; /* by module id */
    size_t table_capacity;
    struct map rows; /* the values are struct row */
    struct rule *rules;
    size_t rule_count, rule_capacity;
    Dwarf_Op *ops;
    size_t op_count, op_capacity;
    struct map fact_places;
    struct code_facts *facts;
    size_t fact_capacity;
};

_Static_assert(sizeof(struct row) == sizeof(uint64_t), "a row is a map's value");

struct unwinder *unwinder_create(unsigned stack_pointer)
{
    struct unwinder *unwinder = alloc_zeroed(1, sizeof *unwinder);
    unwinder->stack_pointer = stack_pointer;
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    for (size_t i = 0; i < unwinder->table_capacity; i++) {
        dwarf_cfi_end(unwinder->tables[i].eh);
        dwarf_end(unwinder->tables[i].dwarf);
        image_close(&unwinder->tables[i].debug_file);
    }
    map_clear(&unwinder->rows);
    map_clear(&unwinder->fact_places);
    free(unwinder->facts);
    free(unwinder->tables);
    free(unwinder->rules);
    free(unwinder->ops);
    free(unwinder);
}

static Dwarf *open_debug_frame(Elf *elf)
{
    GElf_Shdr header;
    return image_section(elf, ".debug_frame", &header) ? dwarf_begin_elf(elf, DWARF_C_READ, NULL)
                                                       : NULL;
}

static struct tables *tables_of(struct unwinder *unwinder, const struct module *module)
{
    unwinder->tables = alloc_grow(unwinder->tables, &unwinder->table_capacity, module->id + 1,
                                  sizeof *unwinder->tables);
    return &unwinder->tables[module->id];
}

static Dwarf_Frame *find_frame(struct unwinder *unwinder, struct module *module, uint64_t address)
{
    struct tables *tables = tables_of(unwinder, module);
    if (module_has_changed(module) || image_has_changed(&tables->debug_file))
        return NULL;
    if (!tables->has_tried_eh)
        tables->eh = dwarf_getcfi_elf(module->image.elf);
    tables->has_tried_eh = true;
    Dwarf_Frame *frame;
    if (tables->eh && dwarf_cfi_addrframe(tables->eh, address, &frame) == 0)
        return frame;
    if (!tables->has_tried_debug) {
        tables->dwarf = open_debug_frame(module->image.elf);
        if (!tables->dwarf && debug_file_open(&tables->debug_file, module, module->image.elf, NULL))
            tables->dwarf = open_debug_frame(tables->debug_file.elf);
    }
    tables->has_tried_debug = true;
    Dwarf_CFI *debug = tables->dwarf ? dwarf_getcfi(tables->dwarf) : NULL;
    return debug && dwarf_cfi_addrframe(debug, address, &frame) == 0 ? frame : NULL;
}

static void add_rule(struct unwinder *unwinder, struct row *row, int number, const Dwarf_Op *ops,
                     size_t count)
{
    unwinder->ops = alloc_grow(unwinder->ops, &unwinder->op_capacity, unwinder->op_count + count,
                               sizeof *unwinder->ops);
    memcpy(unwinder->ops + unwinder->op_count, ops, count * sizeof *ops);
    unwinder->rules = alloc_grow(unwinder->rules, &unwinder->rule_capacity,
                                 unwinder->rule_count + 1, sizeof *unwinder->rules);
    unwinder->rules[unwinder->rule_count++] =
        (struct rule){ (uint32_t)unwinder->op_count, (uint16_t)count, (uint16_t)number };
    unwinder->op_count += count;
    row->rule_count++;
}

static struct row compile_row(struct unwinder *unwinder, Dwarf_Frame *frame)
{
    struct row row = { .first_rule = (uint32_t)unwinder->rule_count };
    int return_register = frame ? dwarf_frame_info(frame, NULL, NULL, &row.is_signal) : -1;
    Dwarf_Op *ops;
    size_t count;
    if (return_register < 0 || return_register >= UNWIND_REGISTERS ||
        dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
        return row;
    row.return_register = (uint8_t)return_register;
    add_rule(unwinder, &row, 0, ops, count);
    for (int number = 0; number <= return_register; number++) {
        Dwarf_Op storage[3];
        if (dwarf_frame_register(frame, number, storage, &ops, &count) != 0)
            continue;
        /* Other registers without a rule keep their value: libdw 0.188 calls rbx undefined. */
        if (count)
            add_rule(unwinder, &row, number, ops, count);
        else if (number == return_register && ops)
            row.is_root = true;
    }
    return row;
}

static struct row find_row(struct unwinder *unwinder, const struct raw_frame *frame)
{
    uint64_t address = frame->address - !frame->is_exact;
    uint64_t key = address ^ (uint64_t)frame->module->id << 44;
    uint64_t value;
    struct row row;
    if (map_get(&unwinder->rows, key, &value)) {
        memcpy(&row, &value, sizeof row);
        return row;
    }
    Dwarf_Frame *described = find_frame(unwinder, frame->module, address);
    row = compile_row(unwinder, described);
    free(described);
    memcpy(&value, &row, sizeof row);
    map_put(&unwinder->rows, key, value);
    return row;
}

enum unwind_result unwinder_step(struct unwinder *unwinder, const struct raw_frame *frame,
                                 const struct memory *memory, struct registers *registers)
{
    struct row row = find_row(unwinder, frame);
    if (!row.rule_count)
        return UNWIND_NO_RULES;
    if (row.is_root)
        return UNWIND_ROOT;
    const struct rule *rules = &unwinder->rules[row.first_rule];
    struct expression_scope scope = { registers, memory, 0 };
    uint64_t values[UNWIND_REGISTERS + 1];
    for (size_t i = 0; i < row.rule_count; i++) {
        bool is_value;
        if (!expression_evaluate(&unwinder->ops[rules[i].first_op], rules[i].op_count, &scope,
                                 &values[i], &is_value) ||
            (i > 0 && !is_value && !memory_read(memory, values[i], &values[i], sizeof values[i])))
            return UNWIND_UNREADABLE;
        scope.frame_address = values[0];
    }
    registers->values[unwinder->stack_pointer] = scope.frame_address;
    for (size_t i = 1; i < row.rule_count; i++)
        registers->values[rules[i].number] = values[i];
    registers->pc = registers->values[row.return_register];
    return row.is_signal ? UNWIND_INTERRUPTED : UNWIND_CALLER;
}

bool unwinder_has_rules(struct unwinder *unwinder, const struct raw_frame *frame)
{
    return find_row(unwinder, frame).rule_count != 0;
}

bool unwinder_is_root(struct unwinder *unwinder, const struct raw_frame *frame)
{
    return find_row(unwinder, frame).is_root;
}

struct code_facts *unwinder_facts(struct unwinder *unwinder, const struct raw_frame *frame,
                                  uint64_t alignment)
{
    const uint64_t parts[] = { (uintptr_t)frame->module, frame->address, frame->is_exact,
                               alignment };
    uint64_t key = map_hash_bytes(parts, sizeof parts);
    uint64_t place;
    if (map_get(&unwinder->fact_places, key, &place))
        return &unwinder->facts[place];
    /* A runtime can go on making code at new addresses for ever. */
    if (unwinder->fact_places.count == MOST_FACTS)
        map_clear(&unwinder->fact_places);
    place = unwinder->fact_places.count;
    map_put(&unwinder->fact_places, key, place);
    unwinder->facts = alloc_grow(unwinder->facts, &unwinder->fact_capacity, (size_t)place + 1,
                                 sizeof *unwinder->facts);
    unwinder->facts[place] = (struct code_facts){ 0 };
    return &unwinder->facts[place];
}

bool unwinder_is_v8(struct unwinder *unwinder, struct module *module)
{
    struct tables *tables = tables_of(unwinder, module);
    if (!tables->has_looked_for_v8)
        tables->is_v8 = module_find_symbol(module, "_ZN2v87Isolate10GetCurrentEv") != NULL;
    tables->has_looked_for_v8 = true;
    return tables->is_v8;
}
