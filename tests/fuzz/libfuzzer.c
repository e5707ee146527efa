/* libFuzzer's entry points. The first argument, --target=NAME, chooses the target; libFuzzer passes
 * over what starts with two dashes. */
#include "targets.h"

#include "records.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPTION "--target="

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t most);
void *fuzz_checked(void *result) __asm__("__wrap_alloc_checked");

static const struct fuzz_target *target;

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *word = *argc > 1 ? (*argv)[1] : "";
    const char *name = strncmp(word, OPTION, strlen(OPTION)) == 0 ? word + strlen(OPTION) : "";
    for (size_t i = 0; i < FUZZ_TARGET_COUNT; i++) {
        if (strcmp(name, fuzz_targets[i].name) == 0)
            target = &fuzz_targets[i];
    }
    if (!target) {
        fprintf(stderr, "usage: fuzzer " OPTION "NAME [libFuzzer's arguments]\n");
        exit(2);
    }
    return setenv("CMOCKA_TEST_ABORT", "1", 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target->run((const char *)bytes, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed)
{
    size_t changed = 0;
    if (target->run == fuzz_recording && seed % 4)
        changed = records_mutate(bytes, size, most, seed / 4, LLVMFuzzerMutate);
    return changed ? changed : LLVMFuzzerMutate(bytes, size, most);
}

/* The linker puts this in the place of alloc_checked(), whose _exit() libFuzzer would not notice.
 * Memory is never lacking here, so a library has refused its arguments. */
void *fuzz_checked(void *result)
{
    if (!result)
        abort();
    return result;
}
