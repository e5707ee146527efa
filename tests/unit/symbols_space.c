#include "base/alloc.h"
#include "support/subject.h"

#include <dirent.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cmocka.h>

static const struct subject_options plainly = { 0 };

static void check_start_up(struct subject *subject, const char *name, size_t linkers)
{
    size_t count;
    const struct loaded_module *modules = space_modules(subject->space, &count);
    assert_true(space_is_settled(subject->space));
    assert_string_equal(module_name(modules[0].module), name);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(modules[i].is_executable, i == 0);
        assert_false(modules[i].is_plugin);
        linkers -= modules[i].is_linker;
    }
    assert_int_equal(linkers, 0);
    uint64_t work = subject_ask(subject, "work", "");
    assert_int_equal(
        modules[0].bias + module_find_symbol(modules[0].module, "subject_work")->address, work);
    assert_ptr_equal(space_find(subject->space, work), &modules[0]);
    assert_null(space_find(subject->space, modules[0].end - 1));

    uint64_t generation = space_generation(subject->space);
    subject_refresh(subject);
    assert_int_equal(space_generation(subject->space), generation);
}

static void check_layout(const char *name, size_t linkers)
{
    struct subject *subject = subject_start(name, plainly);
    check_start_up(subject, name, linkers);
    assert_int_not_equal(space_linker_hook(subject->space), 0);
    subject_destroy(subject);
}

static void places_each_kind_of_program(void **state)
{
    (void)state;
    check_layout("subject-pie", 1);
    check_layout("subject-nopie", 1);
    check_layout("subject-static", 0);
    check_layout("subject-static-pie", 0);
}

static void places_a_program_linked_by_lld(void **state)
{
    (void)state;
    check_layout("subject-clang", 1);
}

static void follows_musl(void **state)
{
    (void)state;
    struct subject *subject = subject_start("subject-musl", plainly);
    check_start_up(subject, "subject-musl", 1);
    subject_load(subject, "libmusl.so");
    assert_true(subject_module(subject, "libmusl.so")->is_plugin);
    assert_int_equal(subject_resolve_one(subject, "malloc"),
                     subject_ask(subject, "find", "malloc"));
    subject_destroy(subject);
}

static void knows_the_hook_before_the_linker_runs(void **state)
{
    (void)state;
    struct subject *subject =
        subject_start("subject-pie", (struct subject_options){ .stop_at_exec = true });
    size_t count;
    const struct loaded_module *modules = space_modules(subject->space, &count);
    assert_false(space_is_settled(subject->space));
    assert_true(modules[0].is_executable);
    assert_true(modules[1].is_linker);
    assert_string_equal(subject_name(subject, space_linker_hook(subject->space), true),
                        "_dl_debug_state");
    char *linker = alloc_string(module_path(modules[1].module));
    subject_destroy(subject);

    subject = subject_start("subject-pie",
                            (struct subject_options){ .linker = linker, .stop_at_exec = true });
    assert_false(space_is_settled(subject->space));
    assert_int_not_equal(space_linker_hook(subject->space), 0);
    subject_destroy(subject);

    subject = subject_start("subject-pie", (struct subject_options){ .linker = linker });
    check_start_up(subject, "subject-pie", 1);
    subject_destroy(subject);
    free(linker);
}

static void tells_preloads_from_plugins(void **state)
{
    (void)state;
    struct subject *subject =
        subject_start("subject-pie", (struct subject_options){ .preload = "libone.so" });
    check_start_up(subject, "subject-pie", 1);
    assert_true(subject_module(subject, "libone.so") < subject_module(subject, "libc.so.6"));
    uint64_t generation = space_generation(subject->space);
    subject_load(subject, "libtwo.so");
    assert_int_not_equal(space_generation(subject->space), generation);
    assert_true(subject_module(subject, "libtwo.so")->is_plugin);
    assert_false(subject_module(subject, "libone.so")->is_plugin);
    assert_true(module_imports(subject_module(subject, "subject-pie")->module, "fgets"));
    assert_false(module_imports(subject_module(subject, "subject-pie")->module, "main"));
    subject_destroy(subject);
}

static void a_file_loaded_twice_is_one_module(void **state)
{
    (void)state;
    struct subject *subject = subject_start("subject-pie", plainly);
    subject_load(subject, "libone.so");
    uint64_t first = subject_ask(subject, "find", "plugin_start");
    subject_ask(subject, "open-apart", subject_fixture("libone.so"));
    uint64_t second = subject_ask(subject, "find", "plugin_start");
    subject_refresh(subject);
    struct raw_frame a = space_frame(subject->space, first, true);
    struct raw_frame b = space_frame(subject->space, second, true);
    assert_int_not_equal(first, second);
    assert_non_null(a.module);
    assert_ptr_equal(a.module, b.module);
    assert_int_equal(a.address, b.address);

    subject_ask(subject, "close", "");
    subject_refresh(subject);
    assert_null(space_find(subject->space, second));
    subject_destroy(subject);
}

static void survives_a_damaged_link_map(void **state)
{
    (void)state;
    struct subject *subject = subject_start("subject-pie", plainly);
    subject_load(subject, "libone.so");
    subject_ask(subject, "open", subject_fixture("libtwo.so"));
    subject_ask(subject, "knot", "");
    subject_refresh(subject);
    assert_true(subject_module(subject, "libone.so")->is_plugin);
    assert_false(subject_module(subject, "libc.so.6")->is_plugin);
    assert_non_null(subject_module(subject, "libtwo.so"));
    subject_destroy(subject);
}

static void keeps_its_modules_when_the_process_has_gone(void **state)
{
    (void)state;
    struct subject *subject = subject_start("subject-pie", plainly);
    subject_load(subject, "liblinked.so");
    uint64_t site = subject_ask(subject, "call", "library_site");
    pid_t pid = subject->pid;
    subject_kill(subject);
    struct error err;
    assert_false(space_refresh(subject->space, pid, &subject->memory, &err));
    assert_string_equal(subject_name(subject, site, false), "folded_away < secret");
    subject_destroy(subject);
}

static size_t count_descriptors(void)
{
    size_t count = 0;
    DIR *folder = alloc_checked(opendir("/proc/self/fd"));
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void holds_no_descriptor_for_a_module(void **state)
{
    (void)state;
    struct subject *subject = subject_start("subject-pie", plainly);
    size_t before = count_descriptors();
    subject_load(subject, "liblinked.so");
    subject_name(subject, subject_ask(subject, "call", "library_site"), false);
    assert_int_equal(count_descriptors(), before);
    subject_destroy(subject);
}

static void reads_the_vdso_from_memory(void **state)
{
    (void)state;
    if (!getauxval(AT_SYSINFO_EHDR)) {
        print_message("this kernel maps no vDSO\n");
        skip();
    }
    struct subject *subject = subject_start("subject-pie", plainly);
    size_t count;
    const struct loaded_module *modules = space_modules(subject->space, &count);
    assert_string_equal(module_name(modules[count - 1].module), "[vdso]");
    assert_true(subject_resolve(subject, "[vdso]:*clock_gettime") > 0);
    subject_resolve_one(subject, "clock_gettime");
    assert_string_equal(module_name(subject->found.items[0].module), "libc.so.6");
    subject_destroy(subject);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(places_each_kind_of_program),
        cmocka_unit_test(places_a_program_linked_by_lld),
        cmocka_unit_test(follows_musl),
        cmocka_unit_test(knows_the_hook_before_the_linker_runs),
        cmocka_unit_test(tells_preloads_from_plugins),
        cmocka_unit_test(a_file_loaded_twice_is_one_module),
        cmocka_unit_test(survives_a_damaged_link_map),
        cmocka_unit_test(keeps_its_modules_when_the_process_has_gone),
        cmocka_unit_test(holds_no_descriptor_for_a_module),
        cmocka_unit_test(reads_the_vdso_from_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
