#include "base/buffer.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void test_contents_are_always_a_string(void **state)
{
    (void)state;
    struct buffer buffer = { 0 };
    assert_string_equal(buffer_text(&buffer), "");
    buffer_add(&buffer, NULL, 0);
    buffer_add(&buffer, "abc", 2);
    buffer_printf(&buffer, "%d%s", 12, "%s");
    assert_string_equal(buffer_text(&buffer), "ab12%s");
    assert_int_equal(buffer.size, 6);

    buffer_reset(&buffer);
    assert_string_equal(buffer_text(&buffer), "");
    assert_true(buffer.capacity > 6);
    buffer_clear(&buffer);
    assert_null(buffer.data);
}

static void test_load_replaces_the_contents_with_every_byte_of_a_file(void **state)
{
    (void)state;
    static unsigned char bytes[100000];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(i % 251);
    int fd = memfd_create("contents", MFD_CLOEXEC);
    assert_int_equal(write(fd, bytes, sizeof bytes), sizeof bytes);
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fd);

    struct buffer buffer = { 0 };
    buffer_printf(&buffer, "earlier");
    assert_true(buffer_load(&buffer, path));
    assert_int_equal(buffer.size, sizeof bytes);
    assert_memory_equal(buffer.data, bytes, sizeof bytes);
    buffer_clear(&buffer);
    close(fd);
}

static void test_load_reads_files_that_claim_to_be_empty(void **state)
{
    (void)state;
    struct buffer buffer = { 0 };
    assert_true(buffer_load(&buffer, "/proc/self/stat"));
    assert_int_equal(strtol(buffer_text(&buffer), NULL, 10), getpid());
    buffer_clear(&buffer);
}

static void test_load_says_why_it_failed(void **state)
{
    (void)state;
    struct buffer buffer = { 0 };
    assert_false(buffer_load(&buffer, "no/such/file"));
    assert_int_equal(errno, ENOENT);
    assert_false(buffer_load(&buffer, "."));
    assert_int_equal(errno, EISDIR);
    buffer_clear(&buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_contents_are_always_a_string),
        cmocka_unit_test(test_load_replaces_the_contents_with_every_byte_of_a_file),
        cmocka_unit_test(test_load_reads_files_that_claim_to_be_empty),
        cmocka_unit_test(test_load_says_why_it_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
