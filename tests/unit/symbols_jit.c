#include "base/alloc.h"
#include "symbols/jit_index.h"
#include "symbols/jit_map.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

struct written_map {
    int fd;
    struct jit_names names;
    struct jit_map *map;
};

static int create_map(void **state)
{
    struct written_map *file = alloc_zeroed(1, sizeof *file);
    file->fd = memfd_create("map", MFD_CLOEXEC);
    file->map = jit_map_create(file->fd, &file->names);
    *state = file;
    return file->fd < 0;
}

static int destroy_map(void **state)
{
    struct written_map *file = *state;
    jit_map_destroy(file->map);
    jit_names_clear(&file->names);
    free(file);
    return 0;
}

static void append(struct written_map *file, const char *text)
{
    assert_int_equal(write(file->fd, text, strlen(text)), strlen(text));
    assert_true(jit_map_update(file->map));
}

static const char *name_at(struct written_map *file, uint64_t address)
{
    const char *name = jit_map_name(file->map, address);
    return name ? name : "none";
}

static void reads_each_form_of_line(void **state)
{
    static const struct {
        const char *line, *name;
    } cases[] = {
        { "\xef\xbb\xbf"
          "100 10 after a mark\n",
          "after a mark" },
        { "200 10 A:b (int, int)\n", "A:b (int, int)" },
        { "0x300 0x10 prefixed\n", "prefixed" },
        { "  400\t1F\tspaced \r\n", "spaced" },
        { "500 10 JS:*f /a b.js:1:2\n", "JS:f /a b.js:1:2" },
        { "600 10 LazyCompile:~f /a b.js:1:2\n", "JS:f /a b.js:1:2" },
        { "700 10 Function:plain\n", "Function:plain" },
        { "800 10 (null)\n", "none" },
        { "900 0 empty\n", "none" },
        { "a00 -1 negative\n", "none" },
        { "b00 ffffffffffffffff wraps\n", "none" },
        { "c00 10\n", "none" },
        { "d00 10x name\n", "none" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        append(*state, cases[i].line);
        assert_string_equal(name_at(*state, 0x100 * (i + 1)), cases[i].name);
    }
    assert_ptr_equal(name_at(*state, 0x500), name_at(*state, 0x60f));
    assert_string_equal(name_at(*state, 0x610), "none");
}

static void waits_for_the_end_of_a_line(void **state)
{
    append(*state, "100 10 ha");
    assert_string_equal(name_at(*state, 0x100), "none");
    append(*state, "lves\n");
    assert_string_equal(name_at(*state, 0x100), "halves");
}

static void cuts_a_very_long_line(void **state)
{
    char *line = alloc_printf("100 10 x%065527d 200 10 within\n300 10 next\n", 0);
    append(*state, line);
    free(line);
    assert_int_equal(strlen(name_at(*state, 0x100)), 1024);
    assert_string_equal(name_at(*state, 0x200), "none");
    assert_string_equal(name_at(*state, 0x300), "next");
}

static void forgets_a_file_that_is_written_anew(void **state)
{
    struct written_map *file = *state;
    append(file, "100 10 old\n");
    assert_int_equal(lseek(file->fd, 0, SEEK_SET), 0);
    append(file, "200 10 new and longer\n");
    assert_string_equal(name_at(file, 0x100), "none");
    assert_string_equal(name_at(file, 0x200), "new and longer");
}

static void refuses_a_huge_file(void **state)
{
    struct written_map *file = *state;
    append(file, "100 10 small\n");
    assert_int_equal(ftruncate(file->fd, 2 * JIT_MAP_MOST_BYTES), 0);
    assert_false(jit_map_update(file->map));
    assert_string_equal(name_at(file, 0x100), "none");
}

static void later_entries_win_as_in_an_array(void **state)
{
    (void)state;
    uint64_t owners[256] = { 0 };
    struct jit_index index = { 0 };
    for (uint64_t turn = 1; turn <= 2000; turn++) {
        uint64_t start = map_hash_word(turn) % 200;
        uint64_t end = start + 1 + map_hash_word(~turn) % 50;
        jit_index_add(&index, (struct jit_entry){ .start = start, .end = end, .name_at = turn });
        for (uint64_t at = 0; at < COUNT_OF(owners); at++) {
            if (at >= start && at < end)
                owners[at] = turn;
            const struct jit_entry *entry = jit_index_find(&index, at);
            assert_int_equal(entry ? entry->name_at : 0, owners[at]);
        }
    }
    assert_in_range(index.count, 1, COUNT_OF(owners));
    jit_index_clear(&index);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(reads_each_form_of_line, create_map, destroy_map),
        cmocka_unit_test_setup_teardown(waits_for_the_end_of_a_line, create_map, destroy_map),
        cmocka_unit_test_setup_teardown(cuts_a_very_long_line, create_map, destroy_map),
        cmocka_unit_test_setup_teardown(forgets_a_file_that_is_written_anew, create_map,
                                        destroy_map),
        cmocka_unit_test_setup_teardown(refuses_a_huge_file, create_map, destroy_map),
        cmocka_unit_test(later_entries_win_as_in_an_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
