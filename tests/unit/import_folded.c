#include "base/alloc.h"
#include "import/fields.h"
#include "support/importing.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define LINE_2 "cannot read in: line 2: "
#define UNKNOWN "cannot read in: it is not a recording made by bpsample, Valgrind"

static void test_files_good_and_bad(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "b;c 2\na 1\nb;c 3\n", "a 1\nb;c 5\n" },
        { "\357\273\277\r\n  a;b \t 2 \r\n\r\n \na ; b\t1\r\n", "a;b 3\n" },
        { "a;b 0.4\na;b .4\nc 1e+03\nd 0\ne 0.2\n",
          "a;b 1\nc 1000\nin has counts below 0.5 (3 in all)" },
        { "operator new;f(int, char) 7\n", "operator new;f(int, char) 7\n" },
        { "one frame 7\n", "one frame 7\n" },
        { "m;<[T; 4] as X>::f;g 1\nm; [k] 2\n", "m;<[T: 4] as X>::f;g 1\nm;[k] 2\n" },
        { "# taken in 2020\n#\na;;b; 1\n#x;y 2\n", "_x;y 2\na;[unknown];b 1\n" },
        { "a;\033[2J 1\n", "a;?[2J 1\n" },
        { "[definitely lost];main;malloc 8\n", "[definitely lost];main;malloc 8\n" },
        { "m;8 bytes in 1 blocks are definitely lost in loss record 1 of 2;f 3\n",
          "m;8 bytes in 1 blocks are definitely lost in loss record 1 of_2;f 3\n" },
        { "m;<valgrindoutput>;heap_v2/1 3\n", "m;<valgrindoutput>;heap_v2/1 3\n" },
        { "a;b 9223372036854775808\n", "a;b 9223372036854775808\n" },

        { "a;b 1\na;c 2", "a;b 1\na;c 2\nin has no newline at its end" },
        { "a;b 1\na;c", "a;b 1\nin was cut off; this covers its first 1 line\n" },
        { "a;b 1\na;w 7 2\n", "a;b 1\na;w_7 2\nin: line 2 ends in two numbers" },
        { "\na;b 1 2\na;c 0 3\n", LINE_2 "it has two counts" },
        { "\na;b 1\t2\n", LINE_2 "it has two counts" },

        { "a;b 1\na;c\na 1\n", LINE_2 "the stack has no count" },
        { "\na;c\na;b 1\n", LINE_2 "the stack has no count" },
        { "a;b 1\n12\n", LINE_2 "the count has no stack" },
        { "a;b 1\na -1\n", LINE_2 "the count -1 is negative" },
        { "\na;b -1\n", LINE_2 "the count -1 is negative" },
        { "a;b 1\na nan\n", LINE_2 "it ends in 'nan', which is not a count" },
        { "a;b 1\na inf\n", LINE_2 "it ends in 'inf'" },
        { "a;b 1\na 0x10\n", LINE_2 "it ends in '0x10'" },
        { "a;b 1\na 1,000\n", LINE_2 "it ends in '1,000'" },
        { "a;b 1\na 1e\n", LINE_2 "it ends in '1e'" },
        { "a;b 1\na 1e999\n", LINE_2 "the count 1e999 is over the limit of 2^63" },

        { "", "cannot read in: it is empty" },
        { " \r\n\n", "cannot read in: it is empty" },
        { "Dear all,\nit leaks; see chapter 3\nfor more.\n", UNKNOWN },
        { "int a;\nint b;\n", UNKNOWN },
        { "desc: (none)\ncmd: ./a 1\ntime_unit: i\n", "cannot read in: it is Massif's" },
        { "<!DOCTYPE html>\n<style>a{x:y;z:0 1\n", "cannot read in: it is a web page" },
        { "PERFILE2h", "cannot read in: it is perf's" },
        { "\012\004\010\001\020\002\012\004\010\003", "cannot read in: it is a pprof profile" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        importing_expect(cases[i][0], NULL, cases[i][1]);
}

static void test_the_limits_of_depth_and_names(void **state)
{
    (void)state;
    struct buffer text = { 0 };
    for (size_t i = 1; i < IMPORT_MAX_DEPTH; i++)
        buffer_add(&text, "f;", 2);
    char *deep = alloc_printf("a 1\n%sf 1\n%sg 2\n%sh 3\n", text.data, text.data, text.data);
    importing_expect(deep, NULL, deep);
    char *deeper = alloc_printf("a 1\n%sf;f 1\n", text.data);
    importing_expect(deeper, NULL, LINE_2 "a stack is over the limit of 65,536 frames");
    char *wide = alloc_printf("a 1\n%0*d 1\n", IMPORT_MAX_NAME + 1, 0);
    importing_expect(wide, NULL, LINE_2 "a name is over the limit of 64 KiB");
    free(deep);
    free(deeper);
    free(wide);
    buffer_clear(&text);
}

/* Stacks that share prefixes, each given twice and out of order, over many batches. */
static void test_many_stacks_are_merged_and_sorted(void **state)
{
    (void)state;
    enum {
        COUNT = 10000
    };
    struct buffer text = { 0 }, expected = { 0 };
    for (unsigned i = 0; i < 3 * COUNT; i++) {
        bool is_input = i >= COUNT;
        unsigned n = is_input ? i * 7919 % COUNT : i;
        buffer_printf(is_input ? &text : &expected, "m;a%u;x;b%u;c%02u;leaf %u\n", n / 1000,
                      n / 100 % 10, n % 100, is_input ? n + 1 : 2 * (n + 1));
    }
    importing_expect(text.data, NULL, expected.data);
    buffer_clear(&text);
    buffer_clear(&expected);
}

static void test_a_cut_in_gzip_never_shortens_a_count(void **state)
{
    (void)state;
    struct buffer packed = { 0 };
    importing_gzip(&packed, "a;b 10\na;c 2", 12);
    char *outcome = importing_outcome(packed.data, packed.size - 8, NULL);
    assert_string_equal(outcome, "a;b 10\nin was cut off; this covers its first 1 line\n");
    free(outcome);
    buffer_clear(&packed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_files_good_and_bad),
        cmocka_unit_test(test_the_limits_of_depth_and_names),
        cmocka_unit_test(test_many_stacks_are_merged_and_sorted),
        cmocka_unit_test(test_a_cut_in_gzip_never_shortens_a_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
