#include "base/alloc.h"
#include "import/namer.h"
#include "support/importing.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define EXACT "heap_v2/1\n  t*: 9: 999 [0: 0]\n  t0: 9: 999 [0: 0] a name\n"
#define MAPS                                                                                       \
    "\nMAPPED_LIBRARIES:\n"                                                                        \
    "1000-2000 r-xp 00000000 fe:00 1   /bin/my app\n"                                              \
    "4000-5000 r--p 00000000 fe:00 2   /lib/libjemalloc.so.2\n"                                    \
    "5000-6000 r-xp 00001000 fe:00 2   /lib/libjemalloc.so.2\n"                                    \
    "6000-7000 rw-p 00000000 00:00 0 \n"                                                           \
    "7000-8000 r-xp 00000000 fe:00 3   /lib/old.so (deleted)\n"
#define LINE(number) "cannot read in: line " #number ": "

/* Only the program has names: one for each address from 0x1001 on. */
static enum import_fit choose(void *context, const struct import_code *code, struct error *why)
{
    (void)context;
    error_set(why, "is missing");
    return strcmp(code->path, "/bin/my app") == 0 ? IMPORT_FIT_GOOD : IMPORT_FIT_NONE;
}

static size_t name(void *context, uint64_t address, struct profile *profile,
                   struct frame frames[IMPORT_MAX_INLINED])
{
    (void)context;
    static const char *const names[] = { "main", "work", "_rjem_je_malloc_default",
                                         "_rjem_je_prof_backtrace" };
    if (address - 0x1001 >= COUNT_OF(names))
        return 0;
    size_t count = 0;
    if (address == 0x1002)
        frames[count++] =
            (struct frame){ .name = profile_add_string(profile, "inlined"), .is_inlined = true };
    frames[count++] =
        (struct frame){ .name = profile_add_string(profile, names[address - 0x1001]) };
    return count;
}

static void test_dumps_good_and_bad(void **state)
{
    (void)state;
    static const struct import_namer namer = { NULL, choose, name };
    static const char *const cases[][2] = {
        { EXACT MAPS, "" },
        { EXACT "@ 0x1004 0x1003 0x1002 0x1001\n t*: 2: 200 [0: 0]\n t0: 1: 100 [0: 0]\n"
                " t1: 1: 100 [0: 0]\n" MAPS,
          "main;work;inlined;malloc 200\n" },
        /* 1024 / (1 - 1/e) */
        { "heap_v2/512\n@ 0x1003 0x1001\n t*: 2: 1024 [0: 0]\n" MAPS, "main;malloc 1620\n" },
        { "\n heap_v2/0 \r\n@\t0x1001  0x1FFF \r\nt*:1:8[0:0]\r\n" MAPS,
          "my app+0xfff;main;[jemalloc] 8\n" },
        { EXACT "@ 0x5100 0x5200 0x7010 0x6010 0x1001\n t*: 1: 64 [0: 0]\n" MAPS,
          "main;0x6010;old.so+0x10;libjemalloc.so.2+0x1200 64\n"
          "in: /lib/libjemalloc.so.2 is missing, so its frames have no names\n"
          "in: /lib/old.so was replaced or deleted while the process ran, so its frames have no "
          "names\n"
          "in: no mapped file holds 1 of its addresses\n" },

        { EXACT "@ 0x1001\n t*: 1: 64 [0: 0]\n@ 0x1002\n t*: 1: 6",
          "0x1001;[jemalloc] 64\nin was cut off before its mappings" },
        { "heap_v2/", "in was cut off before its mappings" },
        { EXACT MAPS "8000-9", "in was cut off in its mappings" },
        { EXACT MAPS "8000-9000 r-xp 00000000 fe:00 4   /lib/libs",
          "in was cut off in its mappings" },

        { "heap_v2/x\n", LINE(1) "'heap_v2/' is not followed" },
        { EXACT "@ 0x10zz\n", LINE(4) "the stack holds something that is not an address" },
        { EXACT "@ 0x10000000000000000\n", LINE(4) "the stack holds" },
        { EXACT "@ 0x1\n t*: -1: 8 [0: 0]\n", LINE(5) "the counts are not" },
        { EXACT "@ 0x1\n t*: 1: 9223372036854775808 [0: 0]\n", LINE(5) "the counts are not" },
        { EXACT "@ 0x1\n@ 0x2\n", LINE(5) "the stack before it has no 't*:' counts" },
        { EXACT "@ 0x1\n t*: 1: 8 [0: 0]\n t*: 1: 8 [0: 0]\n",
          LINE(6) "these counts have no stack" },
        { EXACT "hello\n", LINE(4) "it is not a stack" },
        { EXACT MAPS "hello\n", LINE(11) "it is not a mapping" },
        { EXACT MAPS EXACT, LINE(11) "a second dump begins" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        importing_expect(cases[i][0], &namer, cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(test_dumps_good_and_bad) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
