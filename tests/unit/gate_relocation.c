/* Every function of some real modules is either refused by the gate, or moved to instructions with
 * the same effect. Prints how many were refused, and why. */
#include "base/alloc.h"
#include "support/relocation.h"
#include "symbols/catalogue.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define BIAS UINT64_C(0x7f12fff00000) /* a large module straddles a multiple of 4 GiB */
#define REACH_OF_JUMP (UINT64_C(1) << 31)

struct survey {
    struct catalogue *catalogue;
    struct module *module;
    struct map entries; /* to whether the function is exported */
    struct listing code;
    struct entry_plan *plans;
    size_t count;
    size_t faults;
};

static void note(struct survey *survey, const struct entry_plan *plan, const char *fault)
{
    if (fault && survey->faults++ < 10)
        print_error("%s+%#" PRIx64 ": %s\n", module_name(survey->module), plan->function, fault);
}

static bool read_file(void *module, uint64_t address, void *bytes, size_t size)
{
    const uint8_t *found = module_bytes(module, address, size);
    if (found)
        memcpy(bytes, found, size);
    return found != NULL;
}

static struct entry_plan *plan_all(const struct survey *survey, bool may_pad)
{
    struct entry_plan *plans = alloc_zeroed(survey->count, sizeof *plans);
    struct entry_plan **pointers = alloc_zeroed(survey->count, sizeof(struct entry_plan *));
    struct map_entry entry;
    for (size_t cursor = 0, i = 0; map_next(&survey->entries, &cursor, &entry); i++) {
        plans[i] = (struct entry_plan){ .module = survey->module,
                                        .function = entry.key,
                                        .may_pad = may_pad };
        pointers[i] = &plans[i];
    }
    gate_host_cpu()->plan(pointers, survey->count, &(struct memory){ read_file, survey->module },
                          0);
    free(pointers);
    return plans;
}

/* Local functions count too, where there are symbols: an IFUNC's implementations are among them. */
static void open_survey(struct survey *survey, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    *survey = (struct survey){ .catalogue = catalogue_create() };
    survey->module = catalogue_read(path, fd);
    close(fd);
    assert_non_null(survey->module);
    survey->module->build_id = build_id_of(survey->module->image.elf);
    catalogue_adopt(survey->catalogue, survey->module, "/");
    size_t count;
    const struct symbol *symbols = module_symbols(survey->module, &count);
    for (size_t i = 0; i < count; i++)
        if (symbols[i].is_function)
            map_put(&survey->entries, symbols[i].address, 0);
    listing_exports(path, &survey->entries);
    survey->count = survey->entries.count;
    survey->code = listing_of_module(path, &survey->entries);
    relocation_follow_tables(survey->module, &survey->code);
    survey->plans = plan_all(survey, true);
}

static void close_survey(struct survey *survey)
{
    catalogue_destroy(survey->catalogue);
    map_clear(&survey->entries);
    listing_clear(&survey->code);
    free(survey->plans);
}

static void check_plans(struct survey *survey, const struct entry_plan *unpadded)
{
    for (size_t i = 0; i < survey->count; i++) {
        const struct entry_plan *plan = &survey->plans[i];
        if (!plan->refusal)
            note(survey, plan, relocation_judge_plan(plan, &survey->code, &survey->entries));
        if (!unpadded[i].refusal && (plan->refusal || plan->place != unpadded[i].place ||
                                     plan->length != unpadded[i].length))
            note(survey, plan, "leave to use padding changes a plan that needs none");
    }
}

/* A shadow stack must change nothing, except that a call can no longer be moved. */
static bool build(struct survey *survey, const struct relocation *relocation, struct stub *stub)
{
    struct stub_request request = { .plan = relocation->plan,
                                    .bias = relocation->bias,
                                    .address = relocation->address };
    struct stub shadowed;
    bool is_built = !gate_host_cpu()->build(&request, stub);
    request.has_shadow_stack = true;
    bool is_allowed = !gate_host_cpu()->build(&request, &shadowed);
    if (is_allowed != (is_built && !relocation_moves_call(request.plan, &survey->code)) ||
        (is_allowed && memcmp(stub, &shadowed, sizeof shadowed) != 0))
        note(survey, request.plan, "wrong under a shadow stack");
    return is_built;
}

/* Put each function's stub at ADDRESS. Returns how many were out of reach from there. */
static size_t check_stubs(struct survey *survey, uint64_t address)
{
    struct relocation *relocations = alloc_zeroed(survey->count, sizeof *relocations);
    struct buffer bytes = { 0 };
    size_t count = 0;
    size_t refused = 0;
    for (size_t i = 0; i < survey->count; i++) {
        struct relocation relocation = { .plan = &survey->plans[i],
                                         .bias = BIAS,
                                         .address = address };
        struct stub stub;
        if (relocation.plan->refusal)
            continue;
        if (!build(survey, &relocation, &stub)) {
            refused++;
            continue;
        }
        const char *fault = relocation_gather(&relocation, &stub, &bytes);
        note(survey, relocation.plan, fault);
        if (!fault)
            relocations[count++] = relocation;
    }
    struct listing copies =
        count ? listing_of_bytes(bytes.data, bytes.size) : (struct listing){ 0 };
    for (size_t i = 0; i < count; i++)
        note(survey, relocations[i].plan,
             relocation_judge_copy(&relocations[i], &survey->code, &copies));
    listing_clear(&copies);
    buffer_clear(&bytes);
    free(relocations);
    return refused;
}

/* As far above and below as a stub is ever put; then where only part of the module is in reach. */
static void check_placements(struct survey *survey)
{
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (size_t i = 0; i < survey->count; i++) {
        uint64_t function = BIAS + survey->plans[i].function;
        low = function < low ? function : low;
        high = function > high ? function : high;
    }
    uint64_t middle = low + (high - low) / 2 - GATE_STUB_SIZE / 2;
    assert_int_equal(check_stubs(survey, low + gate_host_cpu()->reach - GATE_STUB_SIZE), 0);
    assert_int_equal(check_stubs(survey, high - gate_host_cpu()->reach), 0);
    size_t above = check_stubs(survey, middle + REACH_OF_JUMP);
    size_t below = check_stubs(survey, middle - REACH_OF_JUMP);
    assert_int_equal(survey->faults, 0);
    assert_true(above > 0 && below > 0);
}

/* Returns how many of the exported functions, or of the others, can be moved. */
static size_t tally(const struct survey *survey, const struct entry_plan *unpadded, bool exported)
{
    struct map reasons = { 0 }; /* from one plan with the reason, to how many have it */
    size_t total = 0;
    size_t moved = 0;
    size_t padded = 0;
    for (size_t i = 0; i < survey->count; i++) {
        const struct entry_plan *plan = &survey->plans[i];
        uint64_t is_exported = 0;
        map_get(&survey->entries, plan->function, &is_exported);
        if (is_exported != exported)
            continue;
        total++;
        moved += !plan->refusal;
        padded += !plan->refusal && unpadded[i].refusal;
        if (!plan->refusal)
            continue;
        size_t first = 0;
        while (survey->plans[first].refusal != plan->refusal)
            first++;
        uint64_t count = 0;
        map_get(&reasons, first, &count);
        map_put(&reasons, first, count + 1);
    }
    if (total)
        print_message("%s: %zu %s functions, %zu moved, %zu of them only with padding\n",
                      module_name(survey->module), total, exported ? "exported" : "other", moved,
                      padded);
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&reasons, &cursor, &entry);)
        print_message("%8" PRIu64 " %s\n", entry.value, survey->plans[entry.key].refusal);
    map_clear(&reasons);
    return moved;
}

/* LOCATOR is a shell command that prints the module's path. */
static void check_module(const char *locator, size_t least_moved)
{
    if (!gate_host_cpu() || gate_host_cpu()->base.elf_machine != EM_X86_64) {
        print_message("there is no gate for this CPU\n");
        skip();
    }
    char *path = listing_locate(locator);
    if (!path) {
        const char *ci = getenv("CI");
        print_message("not installed: `%s` finds nothing\n", locator);
        assert_false(ci && strcmp(ci, "true") == 0);
        skip();
        return;
    }
    struct survey survey;
    open_survey(&survey, path);
    struct entry_plan *unpadded = plan_all(&survey, false);
    size_t moved = tally(&survey, unpadded, true);
    moved += tally(&survey, unpadded, false);
    check_plans(&survey, unpadded);
    assert_int_equal(survey.faults, 0);
    check_placements(&survey);
    assert_true(moved >= least_moved);
    free(unpadded);
    close_survey(&survey);
    free(path);
}

static void test_awkward_entries(void **state)
{
    (void)state;
    check_module("echo \"$BUILD/tests/fixtures/entries\"", 15);
}

static void test_real_module(void **locator)
{
    check_module(*locator, 1200);
}

int main(void)
{
    static char locators[][40] = { "cc -print-file-name=libc.so.6",
                                   "cc -print-file-name=libstdc++.so.6",
                                   "cc -print-file-name=libxml2.so", "command -v php" };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_awkward_entries),
        { "test_libc", test_real_module, NULL, NULL, locators[0] },
#ifndef __SANITIZE_ADDRESS__ /* to save time */
        { "test_libstdcxx", test_real_module, NULL, NULL, locators[1] },
        { "test_libxml2", test_real_module, NULL, NULL, locators[2] },
        { "test_php", test_real_module, NULL, NULL, locators[3] },
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
