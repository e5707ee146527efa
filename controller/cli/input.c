#include "cli/input.h"

#include "cli/dump_namer.h"
#include "import/import.h"
#include "profile/imported.h"
#include "recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct feed {
    struct source *source;
    struct span rest;
    bool has_failed;
    struct error failure; /* which names the input already */
};

static ssize_t feed_recording(void *context, char *into, size_t size, struct error *err)
{
    struct feed *feed = context;
    if (!feed->rest.size && source_read(feed->source, &feed->rest, err) == SOURCE_FAILED) {
        feed->has_failed = true;
        feed->failure = *err;
        return -1;
    }
    if (size > feed->rest.size)
        size = feed->rest.size;
    memcpy(into, feed->rest.at, size);
    feed->rest = (struct span){ feed->rest.at + size, feed->rest.size - size };
    return (ssize_t)size;
}

static bool is_recording(struct span head)
{
    return recording_recognise(head.at, head.size);
}

static bool read_recording(struct import_job *job, struct error *err)
{
    struct feed feed = { .source = job->source };
    bool ok =
        recording_read_from(job->profile, feed_recording, &feed, source_name(job->source), err);
    if (feed.has_failed)
        *err = feed.failure;
    return ok;
}

void intake_clear(struct intake *intake)
{
    buffer_clear(&intake->warnings);
    dump_namer_destroy(intake->namer);
    intake->namer = NULL;
}

static bool read_descriptor(struct import_job *job, struct intake *intake, int fd, const char *name,
                            struct error *err)
{
    static const struct import_format native = { "recording", is_recording, read_recording };
    if (!intake->namer)
        intake->namer = dump_namer_create();
    job->namer = dump_namer_begin(intake->namer, fd);
    job->source = source_open(fd, name, err);
    bool ok = job->source && import_read(job, &native, err);
    source_close(job->source);
    return ok;
}

bool input_read(const struct options *options, const char *path, struct profile *profile,
                struct intake *intake, struct error *err)
{
    struct import_job job = {
        .profile = profile,
        .warnings = &intake->warnings,
        .leak_kinds = options->report.leak_kinds,
    };
    if (strcmp(path, "-") == 0) {
        if (isatty(STDIN_FILENO))
            return error_set(err, "standard input is a terminal; pipe a recording into -i -");
        return read_descriptor(&job, intake, STDIN_FILENO, "standard input", err);
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0 && errno == ENOENT && strcmp(path, DEFAULT_RECORDING) == 0)
        return error_set(err,
                         "cannot open %s: %s; record with 'bpsample -p PID -f FUNCTION', name a "
                         "recording with -i, or see --help",
                         path, strerror(ENOENT));
    if (fd < 0)
        return error_errno(err, "cannot open %.500s", path);
    bool ok = read_descriptor(&job, intake, fd, path, err);
    close(fd);
    return ok;
}

static enum weight unit_of(const struct run *run, const struct selection *selection)
{
    bool is_chosen = selection->has_weight && selection->weight != WEIGHT_SAMPLES &&
                     run->weights & WEIGHT_BIT(selection->weight);
    return is_chosen ? selection->weight : weight_default(run->weights);
}

static const char *name_unit(enum weight unit)
{
    return unit == WEIGHT_SAMPLES ? "bare counts" : weight_name(unit);
}

static bool check_pair(const struct profile *profile, const struct run *one,
                       const struct run *other, const struct selection *selection,
                       struct error *err)
{
    const char *names[] = { profile_string(profile, one->source),
                            profile_string(profile, other->source) };
    enum weight units[] = { unit_of(one, selection), unit_of(other, selection) };
    bool is_bare = units[0] == WEIGHT_SAMPLES || units[1] == WEIGHT_SAMPLES;
    if (!is_bare && selection->has_weight && selection->weight == WEIGHT_SAMPLES &&
        one->format != other->format)
        return error_set(err,
                         "the inputs' units differ: a sample of %.400s is not one of %.400s; "
                         "choose another --weight",
                         names[0], names[1]);
    if (units[0] != units[1])
        return error_set(err, "the inputs' units differ: %.400s has %s, and %.400s has %s%s",
                         names[0], name_unit(units[0]), names[1], name_unit(units[1]),
                         is_bare ? "; if the counts mean the same, convert with --folded first"
                                 : "");
    return true;
}

bool input_check_units(const struct profile *profile, const struct selection *selection,
                       struct error *err)
{
    const struct run *imported = imported_find(profile);
    for (const struct profile *side = profile; imported && side; side = side->base) {
        for (const struct run *run = side->runs; run < side->runs + side->run_count; run++) {
            if (run->weights && !check_pair(profile, imported, run, selection, err))
                return false;
        }
    }
    return true;
}
