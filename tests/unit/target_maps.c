#include "target/maps.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static void describes_a_deleted_file_with_an_odd_name(void **state)
{
    (void)state;
    char path[] = "/tmp/two  spaces\nand a line XXXXXX";
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    int fd = mkostemp(path, O_CLOEXEC);
    assert_int_equal(ftruncate(fd, (off_t)(2 * page)), 0);
    void *bytes = mmap(NULL, page, PROT_READ, MAP_SHARED, fd, (off_t)page);
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    unlink(path);

    struct maps maps = { 0 };
    struct error err;
    assert_true(maps_read(&maps, getpid(), &err));
    const struct mapping *mapping = maps_find(&maps, (uintptr_t)bytes + page - 1);
    assert_non_null(mapping);
    assert_string_equal(strrchr(mapping->path, '/'), strrchr(path, '/'));
    assert_int_equal(mapping->start, (uintptr_t)bytes);
    assert_int_equal(mapping->end, (uintptr_t)bytes + page);
    assert_int_equal(mapping->offset, page);
    assert_int_equal(mapping->inode, status.st_ino);
    assert_true(mapping->deleted && mapping->shared && mapping->readable);
    assert_false(mapping->writable || mapping->executable);
    assert_null(maps_find(&maps, 0));
    maps_clear(&maps);
    munmap(bytes, page);
    close(fd);
}

static void a_zombie_has_none_and_a_missing_process_is_an_error(void **state)
{
    (void)state;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    siginfo_t info;
    assert_int_equal(waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT), 0);
    struct maps maps = { 0 };
    struct error err;
    assert_true(maps_read(&maps, getpid(), &err));
    assert_true(maps_read(&maps, child, &err));
    assert_int_equal(maps.count, 0);
    waitpid(child, NULL, 0);
    assert_false(maps_read(&maps, child, &err));
    assert_non_null(strstr(err.message, "cannot read /proc/"));
    maps_clear(&maps);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(describes_a_deleted_file_with_an_odd_name),
        cmocka_unit_test(a_zombie_has_none_and_a_missing_process_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
