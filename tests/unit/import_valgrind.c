/* Valgrind's two forms, whole, damaged and as mail leaves them. */
#include "base/alloc.h"
#include "import/format.h"
#include "import/valgrind_name.h"
#include "report/report.h"

#include <assert.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BANNER "==71== Memcheck, a memory error detector\n==71== Command: ./shop -v\n==71== \n"
#define MISREAD                                                                                    \
    "==71== Invalid read of size 1\n==71==    at 0x1094: peek (shop.c:3)\n"                        \
    "==71==  Block was alloc'd at\n==71==    at 0x4841: malloc (vg.c:381)\n==71== \n"
#define AT_EXIT "==71== HEAP SUMMARY:\n==71==     in use at exit: 1,239,567 bytes in 1,005 blocks\n"
#define NAMES_TOP                                                                                  \
    "==71== 1,234,567 bytes in 1,000 blocks are definitely lost in loss record 11 of 13\n"         \
    "==71==    at 0x48417B4: malloc (in /usr/lib/vgpreload_memcheck.so)\n"
#define NAMES NAMES_TOP "==71==    by 0x1093D7: name (shop.c:30)\n==71== \n"
#define LINKS                                                                                      \
    "==71== 4,000 bytes in 4 blocks are indirectly lost in loss record 12 of 13\n"                 \
    "==71==    at 0x4841F2F: operator new(unsigned long) (vg.c:422)\n"                             \
    "==71==    by 0x10951D: link (shop.c:36)\n==71== \n"
#define LIST                                                                                       \
    "==71== 5,000 (1,000 direct, 4,000 indirect) bytes in 1 blocks are definitely lost in loss "   \
    "record 13 of 13\n==71==    at 0x4841F2F: operator new(unsigned long) (vg.c:422)\n"            \
    "==71==    by 0x1094DF: ??? (in /opt/libshop.so)\n==71==    by 0x2: ???\n==71== \n"
#define SUMMARY                                                                                    \
    "==71== LEAK SUMMARY:\n==71==    definitely lost: 1,235,567 bytes in 1,001 blocks\n"           \
    "==71==    indirectly lost: 4,000 bytes in 4 blocks\n"                                         \
    "==71==      possibly lost: 0 bytes in 0 blocks\n"                                             \
    "==71==    still reachable: 0 bytes in 0 blocks\n"
#define END "==71== ERROR SUMMARY: 3 errors from 3 contexts\n"
#define LOG BANNER MISREAD AT_EXIT NAMES LINKS LIST SUMMARY END

#define FOLDED_LIST "[definitely lost];[unknown];[libshop.so];operator new 1000\n"
#define FOLDED_NAMES "[definitely lost];name;malloc 1234567\n"
#define FOLDED_CARRIED "[indirectly lost];[unknown];[libshop.so];operator new 4000\n"
#define FOLDED FOLDED_LIST FOLDED_NAMES "[indirectly lost];link;operator new 4000\n"

#define SMALL(mark, bytes, place, function)                                                        \
    mark " " bytes " bytes in 1 blocks are possibly lost in loss record " place "\n" mark          \
         "    at 0x10: " function " (a.c:1)\n" mark " \n"

#define XML_START "<?xml version=\"1.0\"?>\n<valgrindoutput>\n<tool>memcheck</tool><pid>7</pid>\n"
#define XML_EXIT "<status><state>FINISHED</state></status>\n"
#define XML_END "</valgrindoutput>\n"
#define XML_LEAK(bytes, frames)                                                                    \
    "<error><kind>Leak_PossiblyLost</kind><xwhat><leakedbytes>" bytes "</leakedbytes>"             \
    "<leakedblocks>1</leakedblocks></xwhat>\n<stack>" frames "</stack></error>\n"
#define FRAME(function) "<frame><ip>0x10</ip><fn>" function "</fn></frame>"

struct outcome {
    char *folded; /* NULL if the input was refused */
    char *said;   /* the warnings, or the error */
    bool is_complete;
    bool found_nothing;
};

/* The bytes go as samples, since a view of live weights takes long to compile its wrappers. */
static char *fold(struct profile *profile)
{
    profile->runs->weights = WEIGHT_BIT(WEIGHT_SAMPLES);
    for (struct stack *at = profile->stacks; at && at < profile->stacks + profile->stack_count;
         at++)
        at->total.of[WEIGHT_SAMPLES] = at->total.of[WEIGHT_LIVE_BYTES];
    struct error err;
    struct report_request request = { .kind = report_find("folded") };
    struct view *view = report_view(&request, profile, &err);
    assert_non_null(view);
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    report_folded(view, &request, out);
    fclose(out);
    view_destroy(view);
    return text;
}

static struct outcome import(const struct import_format *format, const char *text, size_t size)
{
    int fd = memfd_create("log", MFD_CLOEXEC);
    assert_int_equal(pwrite(fd, text, size, 0), size);
    struct error err;
    struct buffer warnings = { 0 };
    struct import_job job = { .source = source_open(fd, "log", &err),
                              .profile = profile_create(false),
                              .warnings = &warnings,
                              .leak_kinds = LEAK_KINDS_ALL };
    struct outcome outcome = { 0 };
    if (!format->recognise(source_head(job.source))) {
        outcome.said = alloc_string("not recognised");
    } else if (format->read(&job, &err)) {
        outcome = (struct outcome){ fold(job.profile), alloc_string(buffer_text(&warnings)),
                                    job.profile->runs->complete, job.profile->runs->found_nothing };
    } else {
        outcome.said = alloc_string(err.message);
    }
    buffer_clear(&warnings);
    profile_destroy(job.profile);
    source_close(job.source);
    close(fd);
    return outcome;
}

struct example {
    const char *text;
    const char *folded; /* NULL if it is to be refused */
    const char *said;   /* part of it; "" for silence */
};

static void check(const struct import_format *format, const struct example *example)
{
    assert(example->text);
    struct outcome got = import(format, example->text, strlen(example->text));
    bool is_right = got.folded && example->folded ? strcmp(got.folded, example->folded) == 0
                                                  : got.folded == example->folded;
    is_right = is_right && (*example->said ? strstr(got.said, example->said) != NULL : !*got.said);
    if (!is_right)
        print_error("%.3000s\ngave\n%s\n%s\n", example->text, got.folded ? got.folded : "",
                    got.said);
    free(got.folded);
    free(got.said);
    assert_true(is_right);
}

static void test_text(void **state)
{
    (void)state;
    static const struct example examples[] = {
        { LOG, FOLDED, "" },
        { BANNER AT_EXIT NAMES LIST SUMMARY END, FOLDED_LIST FOLDED_NAMES FOLDED_CARRIED, "" },
        { "Hi,\nI see 12\n" LIST "Is it definitely lost in loss record 13 of 13?\n",
          FOLDED_LIST FOLDED_CARRIED, "only 1 of 13 loss records" },
        { LIST LINKS NAMES, FOLDED, "only 3 of 13" },
        { NAMES_TOP "Why?\n" LOG, FOLDED, "repeats 1 loss record;" },
        { LOG "You wrote:\n" NAMES_TOP SUMMARY, FOLDED, "repeats 1 loss record;" },
        { LOG LOG, FOLDED, "repeats 3 loss records" },
        { BANNER AT_EXIT SUMMARY END, "",
          "1,235,567 bytes definitely lost, 4,000 bytes indirectly" },
        { BANNER AT_EXIT END, "", "holds no leak search" },
        { BANNER MISREAD, "", "cut off before any loss record" },
        { BANNER AT_EXIT NAMES, FOLDED_NAMES, "there may be more leaks" },
        { BANNER SMALL("==71==", "9 (+9)", "1 of 1",
                       "early") "==71== LEAK SUMMARY:\n" AT_EXIT NAMES LINKS LIST SUMMARY END,
          FOLDED, "several leak searches" },
        { SMALL("==5==", "8", "1 of 1", "f") SMALL("==5==", "16", "1 of 1", "f"),
          "[possibly lost];f 16\n", "several leak searches" },
        { SMALL("==5==", "8", "1 of 1", "f") SMALL("==6==", "8", "1 of 1", "f"),
          "[possibly lost];f 16\n", "" },
        { LOG SMALL("==72==", "8", "1 of 2", "f") SMALL("==73==", "9", "1 of 1", "f"),
          FOLDED "[possibly lost];f 9\n", "forked processes" },
        { SMALL("==00:00:00:01.250 5==", "8", "1 of 1", "f"), "[possibly lost];f 8\n", "" },
        { SMALL("2026-01-02T03:04:05Z ==5==", "8", "1 of 1", "f"), "[possibly lost];f 8\n", "" },
        { "==5== 8 bytes in 1\nblocks are possibly\nlost in loss record\n1 of 1\n==5== at 0x10:\n"
          "a_name_that_is_longe\nr<unsigned\n\nint>() (a.c:1)\n",
          "[possibly lost];a_name_that_is_longer<unsigned int> 8\n", "" },
        { SMALL("", "8", "1 of 1", "f"), "[possibly lost];f 8\n", "" },
        { SMALL("==5==\xc2\xa0", "8", "1 of 1", "caf\xe9\033[2J"),
          "[possibly lost];caf\xc3\xa9?[2J 8\n", "" },
        { "=3D=3D5=3D=3D 8 bytes in 1 blocks are possibly lo=\nst in loss record 1 of 1\n"
          "=3D=3D5=3D=3D  at 0x10: lo=\nng (a.c:1)\n",
          "[possibly lost];long 8\n", "" },
        { "==5== 8 bytes in 1 blocks are possibly lost in loss record 1 of 1\n==6== \n==6== \n"
          "==6==  at 0x20: other (a.c:1)\n==5==  at 0x10: ???\nThanks, all\n",
          "[possibly lost];[unknown] 8\n", "" },
        { "\n" SMALL("==5==", "1,23", "1 of 1", "f"), NULL, "log: line 2: loss record 1" },
        { SMALL("==5==", "1.234", "1 of 1", "f"), NULL, "line 1" },
        { SMALL("==5==", "-8", "1 of 1", "f"), NULL, "line 1" },
        { SMALL("==5==", "99999999999999999999", "1 of 1", "f"), NULL, "line 1" },
        { SMALL("==5==", "9 (1 direct, 2 indirect)", "1 of 1", "f"), NULL, "line 1" },
        { "==5== Helgrind, a thread error detector\n", NULL, "Helgrind" },
        { "==5==ERROR: LeakSanitizer: detected memory leaks\n", NULL, "no part of a Memcheck log" },
        { "main;a==5==b 3\n", NULL, "not recognised" },
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check(&import_valgrind_text, &examples[i]);
}

/* Break lines at WIDTH: anywhere, or at the last space, which is dropped. */
static char *wrap(const char *text, size_t width, bool at_spaces)
{
    struct buffer out = { 0 };
    while (*text) {
        size_t length = strcspn(text, "\n");
        if (length > width && at_spaces) {
            const char *space = memrchr(text, ' ', width + 1);
            length = space ? (size_t)(space - text) : strcspn(text, " \n");
        } else if (length > width) {
            length = width;
        }
        buffer_printf(&out, "%.*s\n", (int)length, text);
        text += length;
        text += *text == '\n' || (at_spaces && *text == ' ');
    }
    return out.data;
}

static char *replace_breaks(const char *text, const char *start, const char *end)
{
    struct buffer out = { 0 };
    for (size_t length = 0; *text; text += length + (text[length] != 0)) {
        length = strcspn(text, "\n");
        buffer_printf(&out, "%s%.*s%s", start, (int)length, text, end);
    }
    return out.data;
}

static void check_mangled(char *text)
{
    check(&import_valgrind_text, &(struct example){ text, FOLDED, "" });
    free(text);
}

static void test_text_wrapped_at_any_width(void **state)
{
    (void)state;
    char *joined = replace_breaks(LOG, "", " ");
    char *quoted = replace_breaks(LOG, "> > ", "\n");
    check_mangled(replace_breaks(LOG, "", ""));
    check_mangled(replace_breaks(quoted, "", " "));
    for (size_t width = 8; width < 110; width++) {
        for (int at_spaces = 0; at_spaces < 2; at_spaces++) {
            char *wrapped = wrap(LOG, width, at_spaces);
            check_mangled(replace_breaks(wrapped, ">> ", "\r\n"));
            check_mangled(wrapped);
            check_mangled(wrap(joined, width, at_spaces));
            check_mangled(wrap(quoted, width, at_spaces));
        }
    }
    check_mangled(joined);
    check_mangled(quoted);
}

static void test_xml(void **state)
{
    (void)state;
    static const struct example examples[] = {
        { XML_START XML_LEAK("8", FRAME("f") "<frame><obj>/a/b.so</obj></frame><frame/>") XML_END,
          "[possibly lost];[unknown];[b.so];f 8\n", "" },
        { XML_START "<error><kind>InvalidRead</kind><stack>" FRAME("a") "</stack><stack>" FRAME(
              "b") "</stack></error>" XML_END,
          "", "" },
        { XML_START XML_LEAK("8", FRAME("early")) XML_EXIT XML_LEAK("9", FRAME("f")) XML_END,
          "[possibly lost];f 9\n", "several leak searches" },
        { XML_START XML_EXIT XML_LEAK("8", FRAME("f")) XML_LEAK("3", FRAME("child"))
              XML_END XML_EXIT XML_LEAK("9", FRAME("f")) XML_END,
          "[possibly lost];child 3\n[possibly lost];f 9\n", "%p" },
        { XML_START XML_LEAK("8", FRAME("f")) XML_END XML_START XML_LEAK("8", FRAME("f")) XML_END,
          "[possibly lost];f 16\n", "" },
        { XML_START XML_LEAK("8", FRAME("caf\xe9\033&lt;b&gt;")) XML_END,
          "[possibly lost];caf\xc3\xa9?<b> 8\n", "" },
        { XML_START, "", "cut off before any loss record" },
        { XML_START XML_LEAK("8", "") "<error><ki", "[possibly lost];[no stack] 8\n", "cut off" },
        { XML_START XML_LEAK("8x", "") XML_END, NULL, "log: line 4: <leakedbytes> holds '8x'" },
        { XML_START XML_LEAK("-8", "") XML_END, NULL, "line 4" },
        { XML_START "<error><kind>Leak_PossiblyLost</kind></error>", NULL, "no <leakedbytes>" },
        { XML_START "<error><kind>Leak_Odd</kind></error>", NULL, "no known kind" },
        { XML_START "<a>\n</b>", NULL, "line 5: malformed XML: mismatched tag" },
        { XML_START "<error>" XML_END, NULL, "within another element" },
        { XML_START "<a>&secret;</a>", NULL, "undefined entity" },
        { "<!DOCTYPE a [<!ENTITY b SYSTEM 'log'>]><valgrindoutput>&b;" XML_END, NULL, "DOCTYPE" },
        { "<valgrindoutput><protocoltool>drd</protocoltool>", NULL, "Valgrind's drd" },
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check(&import_valgrind_xml, &examples[i]);
}

static void check_limit(const struct import_format *format, const char *start, const char *piece,
                        size_t count, const char *said)
{
    struct buffer text = { 0 };
    for (size_t i = 0; i <= count; i++)
        buffer_printf(&text, "%s", i ? piece : start);
    check(format, &(struct example){ text.data, NULL, said });
    buffer_clear(&text);
}

static void test_limits(void **state)
{
    (void)state;
    check_limit(&import_valgrind_xml, XML_START, "<a>", 64, "more than 64 deep");
    check_limit(&import_valgrind_text, NAMES_TOP, "by 0x1: f (a.c:1)\n", 10000, "10000 frames");
}

/* Up to the end of LAST. */
static void check_cuts(const struct import_format *format, const char *text, const char *last)
{
    size_t whole = (size_t)(strstr(text, last) - text) + strlen(last);
    for (size_t size = strlen(BANNER); size < whole; size++) {
        struct outcome got = import(format, text, size);
        if (!got.folded || got.is_complete || got.found_nothing || !strstr(got.said, "cut off"))
            fail_msg("%.*s\ngave %s", (int)size, text, got.said);
        free(got.folded);
        free(got.said);
    }
}

static void test_every_cut_is_noticed(void **state)
{
    (void)state;
    check_cuts(&import_valgrind_text, LOG, "reachable: 0 bytes in 0 blocks");
    check_cuts(&import_valgrind_xml, XML_START XML_EXIT XML_LEAK("8", FRAME("f&amp;")) XML_END,
               "</valgrindoutput>");
}

static void test_names(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        { "operator new[](unsigned long, std::nothrow_t const&)", "operator new[]" },
        { "a::B::operator()(void (*)(int)) const", "a::B::operator()" },
        { "operator()", "operator()" },
        { "a::B::operator char const*() const", "a::B::operator char const*" },
        { "std::pair<int, int> const& a::f<unsigned int>(int) [clone .isra.0]",
          "a::f<unsigned int>" },
        { "bool operator< <int>(A<int>, A<int>)", "operator< <int>" },
        { "(anonymous namespace)::f[abi:cxx11](int)", "(anonymous namespace)::f" },
        { "(below main)", "(below main)" },
        { "shop::load::h0123456789abcdef", "shop::load" },
        { "<a::B as c::D>::run", "<a::B as c::D>::run" },
        { "call_init.part.0", "call_init" },
        { "pthread_create@@GLIBC_2.34", "pthread_create" },
        { "__GI_strdup", "strdup" },
        { "_ZN4shop4keepEv.cold", "shop::keep" },
        { "_RNvMCs1_4shopNtB2_4Cart3new", "<shop::Cart>::new" },
        { "_RINvC1a1fFGzzzzzzzz_EuE", "_RINvC1a1fFGzzzzzzzz_EuE" }, /* 10^14 lifetimes */
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        char *name = valgrind_name(pairs[i][0]);
        assert_string_equal(name, pairs[i][1]);
        free(name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_text),  cmocka_unit_test(test_text_wrapped_at_any_width),
        cmocka_unit_test(test_xml),   cmocka_unit_test(test_limits),
        cmocka_unit_test(test_names), cmocka_unit_test(test_every_cut_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
