#include "cli/explain.h"

#include "base/buffer.h"
#include "base/text.h"
#include "cli/message.h"
#include "report/callers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALLER_ROWS 10

/* Fewer samples than this on one stack are no sign of anything. */
#define TELLING_SAMPLES 5
#define SOUND_SAMPLES 30

void explain_start(const struct session *session)
{
    const struct engine_config *config = session->setup.config;
    struct buffer line = { 0 };
    for (size_t i = 0; i < session->root->probes.count; i++) {
        const struct probe *probe = &session->root->probes.items[i];
        buffer_printf(&line, "%s%s", i ? ", " : "", probe->what);
        if (!session->totals.probes[i].was_found)
            buffer_printf(&line, " (waiting for it to be loaded)");
        else if (session->root->probes.follows_heap)
            buffer_printf(&line, " (%s)",
                          session->root->probes.allocator ? session->root->probes.allocator
                                                          : "unknown");
        else if (probe->sites.count > 1)
            buffer_printf(&line, " (%zu functions)", probe->sites.count);
    }
    if (config->remote)
        buffer_printf(&line, " on %s", config->remote);
    else
        buffer_printf(&line, " in process %d%s", (int)session->setup.pid,
                      config->follow_forks ? " and its children" : "");
    buffer_printf(&line, " with the %s engine, ", session->root->engine->ops->name);
    char size[TEXT_NUMBER_SIZE];
    if (config_is_automatic(config))
        buffer_printf(&line, "at an automatic rate");
    else if (config_samples_bytes(config) && config->sample_bytes)
        buffer_printf(&line, "every %s on average", text_size(size, (double)config->sample_bytes));
    else if (config_samples_bytes(config))
        buffer_printf(&line, "every block");
    else if (config->every == 1)
        buffer_printf(&line, "every hit");
    else
        buffer_printf(&line, "1 hit in %" PRIu64 "%s", config->every,
                      config->jitter ? " on average" : "");
    message("sampling %s%s", line.data,
            config_follows_blocks(config) ? "; only blocks allocated from now on are seen" : "");
    buffer_clear(&line);
}

/* The power of ten that would have given about a hundred samples. */
static uint64_t suggest_every(uint64_t hits)
{
    uint64_t every = 1;
    while (every * 1000 <= hits)
        every *= 10;
    return every;
}

static void explain_bytes(const struct session *session, size_t index)
{
    if (index == 0 && !session->samples && session->setup.config->sample_bytes)
        message("too few bytes were allocated for any to be sampled; try a smaller --sample-bytes, "
                "or 0");
}

static void explain_blocks(const struct session *session)
{
    const struct engine_config *config = session->setup.config;
    char count[TEXT_NUMBER_SIZE];
    if (config->alloc_count && session->samples && !session->releases)
        message(
            config->free_count
                ? "no sampled block was released; if that is unexpected, check --free and its ptr="
                : "without --free no release is seen, so every block counts as live");
    if (session->totals.overflowed)
        message("the table of live blocks was full, so %s were not followed; raise --sample-bytes",
                text_count(count, session->totals.overflowed));
}

static void explain_probe(const struct session *session, size_t index)
{
    const struct engine_config *config = session->setup.config;
    const struct probe *probe = &session->root->probes.items[index];
    const struct probe_totals *totals = &session->totals.probes[index];
    uint64_t hits = totals->hits;
    uint64_t most = totals->most_hits;
    struct error missing;
    if (!totals->was_found &&
        !probes_check_found(&session->root->probes, index, session->root->host.space, &missing))
        message("no hits: %s", missing.message);
    else if (index >= session->root->probes.counted)
        return;
    else if (!hits && session->root->probes.follows_heap)
        message("no hits: the target did not call its allocator; if it has a pool of its own, name "
                "that with --alloc and --free, or try --mmap");
    else if (hits && config_samples_bytes(config))
        explain_bytes(session, index);
    else if (!hits && config->condition)
        message("no hits on %s at which --if held; try without it", probe->what);
    else if (!hits)
        message(
            "no hits on %s: it may be inlined into its callers, not be on the path that ran, or "
            "be bypassed, as malloc is by another allocator; try its callers, or a glob",
            probe->what);
    else if (config->every && (!session->samples || (!config->jitter && most < config->every)))
        message("%s had only %" PRIu64 " hit%s, too few to sample 1 in %" PRIu64
                "; try -n %" PRIu64,
                probe->what, hits, text_plural(hits), config->every, suggest_every(most));
}

void explain_result(const struct session *session)
{
    const struct engine_config *config = session->setup.config;
    for (size_t i = 0; i < session->root->probes.count; i++)
        explain_probe(session, i);
    explain_blocks(session);
    char lost[TEXT_NUMBER_SIZE];
    uint64_t unread = session->totals.lost - session->totals.overflowed;
    if (session->totals.lost > session->totals.overflowed)
        message(
            "lost %s sample%s that could not be taken or read in time, so the weights are too low",
            text_count(lost, unread), text_plural(unread));
    if (config->every > 1 && !config->jitter && session->samples >= TELLING_SAMPLES &&
        profile_distinct_stacks(recorder_profile(session->recorder)) == 1)
        message("every sample has the same stack; a fixed -n can lock on to a periodic program, "
                "so check with --jitter");
}

void explain_closing(const struct session *session, const struct options *options)
{
    char hits[TEXT_NUMBER_SIZE];
    char samples[TEXT_NUMBER_SIZE];
    char time[TEXT_NUMBER_SIZE];
    uint64_t total = session->totals.hits;
    message("recorded %s sample%s of %s hit%s over %s in %s", text_count(samples, session->samples),
            text_plural(session->samples), text_count(hits, total), text_plural(total),
            text_duration(time, session->ended_at - session->began_at),
            output_name(&session->output));
    if (!isatty(STDERR_FILENO) || options->has_report || !session->samples)
        return;
    (void)fputc('\n', stderr);
    report_callers(recorder_profile(session->recorder), stderr, CALLER_ROWS);
    if (options->sampling.every && session->samples < SOUND_SAMPLES && session->samples < total)
        (void)fprintf(stderr,
                      "\nSo few samples give only rough shares; -n %" PRIu64 " would give more.\n",
                      suggest_every(total));
    if (!session->output.is_file)
        return;
    char *path = text_shell_quote(options->output);
    bool is_default = strcmp(options->output, DEFAULT_RECORDING) == 0;
    const char *flag = is_default ? "" : " -i ";
    const char *input = is_default ? "" : path;
    (void)fprintf(stderr,
                  "\nNext:  bpsample%s%s %s\n"
                  "       bpsample%s%s --folded > out.txt    (for a flame graph)\n",
                  flag, input, config_follows_blocks(&options->sampling) ? "--leaks" : "--stacks",
                  flag, input);
    free(path);
}
