#include "base/alloc.h"
#include "support/importing.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define BYTES(text) text, sizeof(text) - 1

/* Each line and a '|' if it had an end, then "cut" if it was; or else the error. */
static char *lines_of(const void *bytes, size_t size)
{
    int fd = importing_file(bytes, size);
    struct error err;
    struct buffer seen = { 0 };
    struct source *source = source_open(fd, "in", &err);
    enum source_result result = SOURCE_FAILED;
    struct span line;
    for (uint64_t n = 1; source && (result = source_line(source, &line, &err)) == SOURCE_DATA;
         n++) {
        assert_int_equal(source_line_number(source), n);
        assert_int_equal(line.at[line.size], 0);
        buffer_add(&seen, line.at, line.size);
        buffer_add(&seen, "|", source_line_was_ended(source));
    }
    if (result == SOURCE_END && source_was_cut(source))
        buffer_printf(&seen, "cut");
    char *text = alloc_string(result == SOURCE_END ? buffer_text(&seen) : err.message);
    buffer_clear(&seen);
    source_close(source);
    close(fd);
    return text;
}

static void expect_lines(const void *bytes, size_t size, const char *expected)
{
    char *lines = lines_of(bytes, size);
    assert_string_equal(lines, expected);
    free(lines);
}

static void test_line_ends_and_encodings_plain_and_gzipped(void **state)
{
    (void)state;
    static const struct {
        const char *bytes;
        size_t size;
        const char *lines;
    } cases[] = {
        { BYTES(""), "" },
        { BYTES("x\ny\r\nz\r\rw"), "x|y|z||w" },
        { BYTES("x\r"), "x|" },
        { BYTES("\357\273\277x\n\357\273\277y\n"), "x|y|" },
        { BYTES("\377\376x\0\351\0\r\0\n\0"), "x\303\251|" },
        { BYTES("\376\377\0x\330\075\336\0\0\n"), "x\360\237\230\200|" },
        { BYTES("x\0y\0\n\0"), "xy|" },
        { BYTES("\0x\0y\0\n"), "xy|" },
        { BYTES("\377\376\0\0x\0\0\0\n\0\0\0"), "x|" },
        { BYTES("\377\376x\0\n\0y"), "x|cut" },
        { BYTES("\377\376x\0\0\334x\0"),
          "cannot read in: it starts as UTF-16LE, but byte 4 is not" },
        { BYTES("\211BPS\r\n\032\n\1\0\0\0x\0x\0x\0x\0x\0x\0"), "\211BPS|\032|\1" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_lines(cases[i].bytes, cases[i].size, cases[i].lines);
        struct buffer packed = { 0 };
        for (size_t at = 0; at < cases[i].size; at++) /* a member for each byte */
            importing_gzip(&packed, cases[i].bytes + at, 1);
        expect_lines(buffer_text(&packed), packed.size, cases[i].lines);
        buffer_clear(&packed);
    }
}

static void test_lines_and_characters_span_reads(void **state)
{
    (void)state;
    struct buffer narrow = { 0 }, wide = { 0 }, expected = { 0 };
    while (expected.size < 2 * SOURCE_HEAD_SIZE) {
        buffer_add(&narrow, BYTES("x\360\237\230\200\r\n"));
        buffer_add(&wide, BYTES("x\0\075\330\0\336\r\0\n\0"));
        buffer_add(&expected, BYTES("x\360\237\230\200|"));
    }
    expect_lines(narrow.data, narrow.size, expected.data);
    expect_lines(wide.data, wide.size, expected.data);
    buffer_clear(&narrow);
    buffer_clear(&wide);
    buffer_clear(&expected);
}

static void test_gzip_that_is_cut_damaged_or_followed(void **state)
{
    (void)state;
    struct buffer packed = { 0 };
    importing_gzip(&packed, BYTES("one\ntwo\n"));
    size_t whole = packed.size;
    for (size_t size = 2; size < whole; size++) {
        char *lines = lines_of(packed.data, size);
        assert_string_equal(lines + strlen(lines) - 3, "cut");
        assert_memory_equal(lines, "one|two|", strlen(lines) - 3);
        free(lines);
    }
    buffer_add(&packed, BYTES("\0\0\0"));
    expect_lines(packed.data, packed.size, "one|two|");
    buffer_add(&packed, BYTES("three\n"));
    expect_lines(packed.data, packed.size,
                 "cannot read in: other data follows the end of its gzip data");
    packed.data[whole - 5] ^= 1;
    expect_lines(packed.data, whole,
                 "cannot read in: its gzip data is damaged (incorrect data check)");
    buffer_clear(&packed);
}

static void test_limits(void **state)
{
    (void)state;
    char *mebibyte = alloc_zeroed(1 << 20, 1);
    memset(mebibyte, 'x', 1 << 20);
    struct buffer member = { 0 }, bomb = { 0 };
    importing_gzip(&member, mebibyte, 1 << 20);
    for (int i = 0; i < 200; i++)
        buffer_add(&bomb, member.data, member.size);
    expect_lines(bomb.data, bomb.size, "cannot read in: line 1 is over the limit of 16 MiB");

    int fd = importing_file(bomb.data, bomb.size);
    struct error err;
    struct source *source = source_open(fd, "in", &err);
    struct span bytes;
    enum source_result result;
    while ((result = source_read(source, &bytes, &err)) == SOURCE_DATA)
        continue;
    assert_int_equal(result, SOURCE_FAILED);
    assert_non_null(strstr(err.message, "expands beyond the limit of 400 times its size"));
    source_close(source);
    close(fd);
    buffer_clear(&member);
    buffer_clear(&bomb);
    free(mebibyte);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_line_ends_and_encodings_plain_and_gzipped),
        cmocka_unit_test(test_lines_and_characters_span_reads),
        cmocka_unit_test(test_gzip_that_is_cut_damaged_or_followed),
        cmocka_unit_test(test_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
