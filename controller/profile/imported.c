#include "profile/imported.h"

#include "base/alloc.h"

struct run *imported_add_run(struct profile *profile, const char *format, const char *source,
                             unsigned weights)
{
    struct run *run = profile_add_run(profile);
    run->format = profile_add_string(profile, format);
    run->source = profile_add_string(profile, source);
    run->weights = weights;
    run->charges_leaf = !(weights & WEIGHTS_LIVE);
    run->complete = true;
    return run;
}

uint32_t imported_add_stack(struct profile *profile, struct run *run, uint32_t node,
                            uint32_t thread, const struct weights *more)
{
    uint32_t stack = profile_add_stack(profile, node, thread);
    weights_add(&profile->stacks[stack].total, more);
    run->samples += more->of[WEIGHT_SAMPLES];
    run->shown.samples = run->samples;
    run->live += more->of[weight_level(run->weights)];
    return stack;
}

void imported_add_note(struct profile *profile, struct run *run, const char *text)
{
    run->notes =
        alloc_grow(run->notes, &run->note_capacity, run->note_count + 1, sizeof *run->notes);
    run->notes[run->note_count++] = profile_add_string(profile, text);
}

bool imported_refuse(const struct profile *profile, const struct run *run, const char *option,
                     const char *lacks, struct error *err)
{
    return error_set(err, "%s does not work on %.500s: the %s format has no %s", option,
                     profile_string(profile, run->source), profile_string(profile, run->format),
                     lacks);
}

const struct run *imported_find(const struct profile *profile)
{
    for (; profile; profile = profile->base) {
        for (size_t i = 0; i < profile->run_count; i++) {
            if (profile->runs[i].format)
                return &profile->runs[i];
        }
    }
    return NULL;
}
