#include "base/alloc.h"
#include "support/subject.h"
#include "symbols/names.h"

#include <inttypes.h>
#include <linux/capability.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

static const struct subject_options plainly = { 0 };

static void cleans_names(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "f.isra.0", "f" },
        { "f.part.0.cold", "f" },
        { "f.lto_priv.3", "f" },
        { "f.llvm.123", "f" },
        { "__GI_f", "f" },
        { "main.part", "main.part" },
        { "_Znam", "operator new[]" },
        { "_ZN2ns1fEi.constprop.0", "ns::f" },
        { "_Z1fIiET_S0_", "f<int>" },
        { "_ZNK1A1fB5cxx11Ev", "A::f" },
        { "_ZN4shop4sell17h0123456789abcdefE", "shop::sell" },
        { "_RNvCs1234_4shop4sell", "shop::sell" },
        { "_Znot mangled", "_Znot mangled" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *name = name_public(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
}

static void assert_source_line(const struct named_frame *frame, const char *expected)
{
    assert_non_null(strstr(frame->file, "library.c"));
    char *path = alloc_printf("%s/tests/fixtures/symbols/library.c", getenv("ROOT"));
    struct buffer source = { 0 };
    assert_true(buffer_load(&source, path));
    char *rest = source.data;
    const char *line = "";
    for (unsigned i = 0; i < frame->line && rest; i++)
        line = strsep(&rest, "\n");
    assert_non_null(strstr(line, expected));
    buffer_clear(&source);
    free(path);
}

static void check_site(struct subject *subject, uint64_t site)
{
    assert_string_equal(subject_name(subject, site, false), "folded_away < secret");
    struct raw_frame frame = space_frame(subject->space, site, false);
    size_t count;
    const struct named_frame *frames = symboliser_name(subject->symboliser, &frame, &count);
    assert_source_line(&frames[0], "= return_address()");
    assert_source_line(&frames[1], "= folded_away()");
}

static void check_program(const char *name)
{
    struct subject *subject = subject_start(name, plainly);
    check_site(subject, subject_ask(subject, "site", ""));
    assert_string_equal(subject_name(subject, subject_ask(subject, "piece", ""), true),
                        "subject_work");
    assert_string_equal(subject_name(subject, subject_resolve_one(subject, "tc_entry"), true),
                        "library_entry");
    assert_string_equal(subject_name(subject, subject_resolve_one(subject, "malloc"), true),
                        "malloc");
    assert_string_equal(subject_name(subject, subject_resolve_one(subject, "free"), true), "free");
    subject_destroy(subject);
}

static void names_inlined_frames_and_lines(void **state)
{
    (void)state;
    check_program("subject-pie");
    check_program("subject-nopie");
    check_program("subject-static");
}

static void needs_no_address_ranges_from_clang(void **state)
{
    (void)state;
    check_program("subject-clang");
}

static void qualifies_inlined_methods(void **state)
{
    (void)state;
    struct subject *subject = subject_start("subject-pie", plainly);
    subject_load(subject, "liboverloads.so");
    assert_string_equal(
        subject_name(subject, subject_ask(subject, "call", "overloads_site"), false),
        "shop::(anonymous namespace)::Till::ring < shop::sell");
    subject_destroy(subject);
}

static void check_plugin(const char *name)
{
    subject_fixture(name);
    struct subject *subject = subject_start("subject-pie", plainly);
    subject_load(subject, name);
    check_site(subject, subject_ask(subject, "call", "library_site"));
    subject_destroy(subject);
}

static void follows_a_debug_link(void **state)
{
    (void)state;
    check_plugin("liblinked.so");
}

static void reads_a_library_without_a_build_id(void **state)
{
    (void)state;
    check_plugin("libno-id.so");
}

static void reads_what_dwz_shared(void **state)
{
    (void)state;
    check_plugin("libdwz.so");
}

static void reads_embedded_symbols(void **state)
{
    (void)state;
    subject_fixture("libmini.so");
    struct subject *subject = subject_start("subject-pie", plainly);
    subject_load(subject, "libmini.so");
    assert_string_equal(subject_name(subject, subject_ask(subject, "call", "library_site"), false),
                        "secret");
    subject_destroy(subject);
}

/* The static function has no name, and what stands for it can be given to -f. */
static void check_nameless(struct subject *subject, const char *module)
{
    uint64_t start = subject_ask(subject, "call", "library_secret");
    char *expected =
        alloc_printf("%s+0x%" PRIx64, module, start - subject_module(subject, module)->bias);
    assert_string_equal(subject_name(subject, subject_ask(subject, "call", "library_site"), false),
                        expected);
    assert_int_equal(subject_resolve_one(subject, expected), start);
    assert_true(subject->found.items[0].is_start);
    assert_string_equal(subject->found.items[0].name, expected);
    assert_int_equal(subject_resolve_one(subject, "plugin_start"),
                     subject_ask(subject, "find", "plugin_start"));
    free(expected);
}

static void gives_a_stripped_function_its_offset(void **state)
{
    (void)state;
    struct subject *subject = subject_start("subject-pie", plainly);
    subject_load(subject, "libstripped.so");
    check_nameless(subject, "libstripped.so");
    subject_destroy(subject);
}

static void refuses_the_debug_file_of_another_build(void **state)
{
    (void)state;
    struct subject *subject = subject_start("subject-pie", plainly);
    subject_install("liblinked.so", "liblinked.so");
    subject_install("libone.so", "liblinked.so.debug");
    subject_ask(subject, "open", "./liblinked.so");
    subject_refresh(subject);
    check_nameless(subject, "liblinked.so");
    unlink("liblinked.so");
    unlink("liblinked.so.debug");
    subject_destroy(subject);
}

static void check_replaced(const char *old)
{
    struct subject *subject = subject_start("subject-pie", plainly);
    subject_install(old, "libswapped.so");
    subject_ask(subject, "open", "./libswapped.so");
    subject_install("libtwo.so", "libswapped.so");
    subject_refresh(subject);
    check_nameless(subject, "libswapped.so");
    unlink("libswapped.so");
    subject_destroy(subject);
}

/* Root could still reach the old file through map_files, so the test gives that power up. */
static void falls_back_on_memory_for_a_replaced_file(void **state)
{
    (void)state;
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    assert_int_equal(syscall(SYS_capget, &header, sets), 0);
    sets[0].effective &= ~(1U << CAP_SYS_ADMIN);
    sets[1].effective = 0; /* holds CAP_CHECKPOINT_RESTORE */
    assert_int_equal(syscall(SYS_capset, &header, sets), 0);
    check_replaced("libone.so");
    check_replaced("libno-id.so");
}

struct naming {
    struct symboliser *symboliser;
    struct raw_frame frame;
    const char *name;
};

static void *name_frame(void *context)
{
    struct naming *naming = context;
    size_t count;
    const struct named_frame *frames = symboliser_name(naming->symboliser, &naming->frame, &count);
    naming->name = frames[count - 1].name;
    return NULL;
}

static void names_in_one_thread_while_another_resolves(void **state)
{
    (void)state;
    struct subject *subject = subject_start("subject-pie", plainly);
    subject_ask(subject, "open", "libc.so.6");
    uint64_t address = subject_ask(subject, "find", "calloc");
    struct naming naming = { subject->symboliser, space_frame(subject->space, address, true),
                             NULL };
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, name_frame, &naming), 0);
    assert_int_equal(subject_resolve_one(subject, "calloc"), address);
    pthread_join(thread, NULL);
    assert_string_equal(naming.name, "calloc");
    subject_destroy(subject);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cleans_names),
        cmocka_unit_test(names_inlined_frames_and_lines),
        cmocka_unit_test(needs_no_address_ranges_from_clang),
        cmocka_unit_test(qualifies_inlined_methods),
        cmocka_unit_test(follows_a_debug_link),
        cmocka_unit_test(reads_a_library_without_a_build_id),
        cmocka_unit_test(reads_what_dwz_shared),
        cmocka_unit_test(reads_embedded_symbols),
        cmocka_unit_test(gives_a_stripped_function_its_offset),
        cmocka_unit_test(refuses_the_debug_file_of_another_build),
        cmocka_unit_test(falls_back_on_memory_for_a_replaced_file),
        cmocka_unit_test(names_in_one_thread_while_another_resolves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
