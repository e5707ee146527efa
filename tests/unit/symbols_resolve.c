#include "base/alloc.h"
#include "support/subject.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static const struct subject_options plainly = { 0 };

static void finds_what_the_linker_binds(void **state)
{
    (void)state;
    /* Among them are indirect functions, names with two versions, and one that the vDSO has too. */
    static const char *const names[] = { "malloc", "free",     "strlen",
                                         "memcpy", "realpath", "clock_gettime" };
    struct subject *subject = subject_start("subject-nopie", plainly);
    subject_load(subject, "libone.so");
    subject_ask(subject, "open", "libc.so.6");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(subject_resolve_one(subject, names[i]),
                         subject_ask(subject, "find", names[i]));
        assert_string_equal(subject->found.items[0].name, names[i]);
        assert_true(subject->found.items[0].is_start);
    }
    subject_destroy(subject);
}

static void finds_an_indirect_function_once_it_is_chosen(void **state)
{
    (void)state;
    static const char *const programs[] = { "subject-static", "subject-static-pie" };
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        struct subject *subject =
            subject_start(programs[i], (struct subject_options){ .stop_at_exec = true });
        bool is_indirect =
            module_find_symbol(subject_module(subject, programs[i])->module, "strlen")->is_ifunc;
        assert_int_equal(subject_resolve(subject, "strlen"), !is_indirect);
        assert_int_equal(subject->found.awaits_ifunc, is_indirect);
        subject_destroy(subject);

        subject = subject_start(programs[i], plainly);
        const char *name = subject_name(subject, subject_resolve_one(subject, "strlen"), true);
        assert_non_null(strstr(name, is_indirect ? "__strlen_" : "strlen"));
        subject_destroy(subject);
    }
    struct subject *subject = subject_start("subject-pie", plainly);
    subject_load(subject, "libone.so");
    assert_int_equal(subject_resolve(subject, "plugin_unchosen"), 0);
    assert_true(subject->found.awaits_ifunc);
    subject_destroy(subject);
}

static void takes_clones_and_leaves_pieces_and_data(void **state)
{
    (void)state;
    struct subject *subject = subject_start("subject-pie", plainly);
    assert_int_equal(subject_resolve(subject, "subject_work"), 2);
    assert_int_equal(subject->found.items[0].address, subject_ask(subject, "work", ""));
    assert_int_equal(subject->found.items[1].address, subject_ask(subject, "clone", ""));
    assert_string_equal(subject->found.items[1].name, "subject_work");
    assert_int_equal(subject_resolve(subject, "subject_w*"), 2);
    assert_int_equal(subject_resolve(subject, "library_counter"), 0);
    assert_int_equal(subject_resolve_one(subject, "secret"), subject_ask(subject, "secret", ""));
    subject_destroy(subject);
}

static void follows_the_order_of_linking(void **state)
{
    (void)state;
    struct subject *subject = subject_start("subject-pie", plainly);
    assert_int_equal(subject_resolve(subject, "plugin_start"), 0);
    subject_load(subject, "libone.so");
    subject_load(subject, "libtwo.so");
    assert_int_equal(subject_resolve(subject, "plugin_start"), 2);
    assert_int_equal(subject_resolve(subject, "secret"), 3);
    subject_resolve_one(subject, "library_entry");
    assert_string_equal(module_name(subject->found.items[0].module), "subject-pie");
    subject_destroy(subject);

    subject = subject_start("subject-pie", (struct subject_options){ .preload = "libone.so" });
    subject_load(subject, "libtwo.so");
    uint64_t bound = subject_resolve_one(subject, "plugin_start");
    assert_string_equal(module_name(subject->found.items[0].module), "libone.so");
    assert_int_equal(subject_resolve_one(subject, "plugin_st*"), bound);
    assert_int_equal(subject_resolve_one(subject, "libtwo:plugin_start"),
                     subject_ask(subject, "find", "plugin_start"));
    subject_destroy(subject);
}

static void accepts_each_form(void **state)
{
    (void)state;
    static const struct {
        const char *what;
        size_t count;
    } cases[] = {
        { "shop::price", 2 },
        { "shop::price(int)", 1 },
        { "shop::price(char const *,double)", 1 },
        { "shop::price(long)", 0 },
        { "_ZN4shop5priceEi", 1 },
        { "price", 0 },
        { "shop::twice", 2 },
        { "shop::twice<int>", 1 },
        { "shop::*", 5 },
        { "liboverloads:shop::price", 2 },
        { "libc:malloc", 1 },
        { "libc.so:malloc", 1 },
        { "libc.so.6:malloc", 1 },
        { "lib:malloc", 0 },
        { "libc.so.5:malloc", 0 },
        { "libone:*_entry", 1 },
        { "libabsent+0x10", 0 },
    };
    struct subject *subject = subject_start("subject-pie", plainly);
    subject_load(subject, "libone.so");
    subject_load(subject, "liboverloads.so");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (subject_resolve(subject, cases[i].what) != cases[i].count)
            fail_msg("%s has %zu entry points", cases[i].what, subject->found.count);

    subject_ask(subject, "open", "libstdc++.so.6");
    subject_refresh(subject);
    assert_true(subject_resolve(subject, "operator new[]") >= 2);
    assert_string_equal(subject->found.items[0].name, "operator new[]");
    assert_true(subject_resolve(subject, "libstdc++:operator new") >= 2);

    struct error err;
    assert_false(resolve_function(subject->space, &subject->memory, "libone.so+0xffffff",
                                  &subject->found, &err));
    assert_non_null(strstr(err.message, "outside the code of libone.so"));
    assert_false(
        resolve_function(subject->space, &subject->memory, "libc:", &subject->found, &err));
    subject_destroy(subject);
}

static void tells_lines_from_names(void **state)
{
    (void)state;
    static const char *const others[] = { "f",     "a.c:",           ":3", "ns::3", "libc:f2",
                                          "a.c:0", "a.c:99999999999" };
    size_t length;
    unsigned line;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(resolve_is_line(others[i], &length, &line));
    assert_true(resolve_is_line("src/a.c:42", &length, &line));
    assert_int_equal(length, 7);
    assert_int_equal(line, 42);
}

static void advises(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "subject_wrok", "did you mean subject_work?" },
        { "SUBJECT_WORK", "did you mean subject_work?" },
        { "price", "did you mean shop::price?" },
        { "library_counter", "library_counter is a variable in subject-pie, not a function" },
        { "libabsent:f", "no module named libabsent is loaded" },
        { "liboverlaods+0x10",
          "no module named liboverlaods is loaded; did you mean liboverloads.so?" },
        { "liboverloads:subject_work", "did you mean subject-pie:subject_work?" },
        { "folded_away",
          "folded_away exists only inlined in subject-pie; sample a caller, or a FILE:LINE in it" },
        { "plugin_unchosen", "plugin_unchosen is an indirect function of libone.so, and the "
                             "process has not yet chosen its implementation" },
        { "subject-pie:nothing_is_like_this", "" },
    };
    struct subject *subject = subject_start("subject-pie", plainly);
    subject_load(subject, "libone.so");
    subject_load(subject, "liboverloads.so");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(subject_resolve(subject, cases[i][0]), 0);
        buffer_reset(&subject->text);
        resolve_advise(subject->space, cases[i][0], &subject->text);
        assert_string_equal(buffer_text(&subject->text), cases[i][1]);
    }
    subject_destroy(subject);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_what_the_linker_binds),
        cmocka_unit_test(finds_an_indirect_function_once_it_is_chosen),
        cmocka_unit_test(takes_clones_and_leaves_pieces_and_data),
        cmocka_unit_test(follows_the_order_of_linking),
        cmocka_unit_test(accepts_each_form),
        cmocka_unit_test(tells_lines_from_names),
        cmocka_unit_test(advises),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
