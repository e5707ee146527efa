/* Each fuzz target on its inputs in tests/fuzz/inputs: the seeds, and whatever once failed. */
#include "../fuzz/checks.h"
#include "../fuzz/targets.h"
#include "base/alloc.h"

#include <glob.h>
#include <stdlib.h>

static void replay(void **state)
{
    const struct fuzz_target *target = *state;
    const char *root = getenv("ROOT");
    char *pattern = alloc_printf("%s/tests/fuzz/inputs/%s/*", root ? root : ".", target->name);
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct buffer input = { 0 };
        assert_true(buffer_load(&input, found.gl_pathv[i]));
        print_message("%s\n", found.gl_pathv[i]);
        target->run(buffer_text(&input), input.size);
        buffer_clear(&input);
    }
    globfree(&found);
    free(pattern);
}

int main(void)
{
    struct fuzz_target targets[FUZZ_TARGET_COUNT];
    struct CMUnitTest tests[FUZZ_TARGET_COUNT];
    for (size_t i = 0; i < FUZZ_TARGET_COUNT; i++) {
        targets[i] = fuzz_targets[i];
        tests[i] = (struct CMUnitTest){ .name = targets[i].name,
                                        .test_func = replay,
                                        .initial_state = &targets[i] };
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
