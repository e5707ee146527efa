/* Whole scans of a child, whose memory is changed between the steps, so that no race decides. */
#include "base/alloc.h"
#include "scan/scan.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define MIB ((size_t)1 << 20)
#define HELD_BLOCK 0x10000
#define LOST_BLOCK 0x20000
#define BLOCK_SIZE 16

struct child {
    pid_t pid;
    int link;
    struct range memory; /* a mebibyte for the holder, and then resident ballast */
};

/* Stores each word that comes at OFFSET. A zero takes the whole of HOME away. */
static _Noreturn void serve(int link, uint8_t *home, size_t offset)
{
    for (uint64_t word; read(link, &word, sizeof word) == sizeof word;) {
        memcpy(home + offset, &word, sizeof word);
        if ((!word && madvise(home, MIB, MADV_DONTNEED) != 0) || write(link, "", 1) != 1)
            _exit(1);
    }
    _exit(0);
}

static struct child start_child(size_t ballast, size_t offset)
{
    size_t size = MIB + ballast;
    uint8_t *home = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(home != MAP_FAILED);
    (void)madvise(home, size, MADV_NOHUGEPAGE);
    int links[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, links), 0);
    pid_t pid = fork();
    assert_true(pid >= 0);
    if (!pid) {
        close(links[0]);
        memset(home + MIB, 1, ballast);
        serve(links[1], home, offset);
    }
    struct child child = { pid, links[0], { (uintptr_t)home, (uintptr_t)home + size } };
    close(links[1]);
    munmap(home, size);
    return child;
}

static void end_child(const struct child *child)
{
    close(child->link);
    int status;
    assert_int_equal(waitpid(child->pid, &status, 0), child->pid);
    assert_int_equal(status, 0);
}

static void store(const struct child *child, uint64_t word)
{
    char done;
    assert_int_equal(write(child->link, &word, sizeof word), sizeof word);
    assert_int_equal(read(child->link, &done, 1), 1);
}

/* Only the child's own memory is searched, and not what it has inherited. */
static struct scan *start_scan(const struct child *child, const struct space *space)
{
    struct range *blocks = alloc_zeroed(2, sizeof *blocks);
    blocks[0] = (struct range){ HELD_BLOCK, HELD_BLOCK + BLOCK_SIZE };
    blocks[1] = (struct range){ LOST_BLOCK, LOST_BLOCK + BLOCK_SIZE };
    struct range inherited[] = { { 0, child->memory.start }, { child->memory.end, UINT64_MAX } };
    struct process process;
    struct error err;
    assert_true(process_open(&process, child->pid, &err));
    struct scan_setup setup = { .process = &process,
                                .space = space,
                                .ignored = &(struct ranges){ .items = inherited, .count = 2 },
                                .recycled = &(struct ranges){ 0 } };
    struct scan *scan = scan_create(&setup, blocks, 2, &err);
    assert_non_null(scan);
    process_close(&process);
    return scan;
}

/* The holder is there only while the threads are stopped. */
static void check_fleeting_holder(size_t ballast, size_t offset)
{
    struct child child = start_child(ballast, offset);
    struct catalogue *catalogue = catalogue_create();
    struct space *space = space_create(catalogue);
    struct scan *scan = start_scan(&child, space);
    for (enum scan_need need; (need = scan_need(scan)) != SCAN_IS_DONE;) {
        assert_int_not_equal(need, SCAN_IS_CUT_SHORT);
        store(&child, need == SCAN_NEEDS_STOP ? HELD_BLOCK : 0);
        if (need == SCAN_NEEDS_STOP)
            scan_glimpse(scan, &(struct scan_thread){ 0 }, 0);
        else
            scan_read(scan);
    }
    assert_int_equal(scan_verdict(scan, 0).kind, HOLDER_MAPPING);
    assert_int_equal(scan_verdict(scan, 1).kind, HOLDER_NONE);
    scan_destroy(scan);
    space_destroy(space);
    catalogue_destroy(catalogue);
    end_child(&child);
}

static void a_small_process_is_read_whole_in_the_stop(void **unused)
{
    (void)unused;
    check_fleeting_holder(MIB, 0);
}

/* As when mremap moves a mapping to and fro. The second holder lies in a hole that is skipped. */
static void a_large_one_has_its_absent_pages_read_in_the_stop(void **unused)
{
    (void)unused;
    check_fleeting_holder(32 * MIB, 0);
    check_fleeting_holder(32 * MIB, MIB / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_process_is_read_whole_in_the_stop),
        cmocka_unit_test(a_large_one_has_its_absent_pages_read_in_the_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
