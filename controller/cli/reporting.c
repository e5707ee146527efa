#include "cli/reporting.h"

#include "base/text.h"
#include "cli/message.h"
#include "recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

void reporting_prepare_output(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

bool reporting_finish_output(struct error *err)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           error_errno(err, "cannot write to standard output");
}

static void warn_of_gaps(const struct profile *profile)
{
    char number[TEXT_NUMBER_SIZE];
    for (const struct run *run = profile->runs; run < profile->runs + profile->run_count; run++) {
        const char *name = profile_string(profile, run->source);
        if (!run->complete)
            message("warning: %s was cut off, or is still being written; this covers its first %s",
                    name, text_duration(number, run->duration));
        if (run->lost)
            message("warning: %s lost %s sample%s, so its weights are too low", name,
                    text_count(number, run->lost), text_plural(run->lost));
    }
}

static void explain_emptiness(const struct view *view, const struct selection *selection)
{
    char number[TEXT_NUMBER_SIZE];
    uint64_t hits = profile_hit_count(view->profile);
    bool has_samples = profile_sample_count(view->profile) > 0;
    if (view->total.of[view->weight] >= 0.5)
        return;
    if (has_samples && view->total.of[WEIGHT_SAMPLES] > 0)
        message("the samples add up to no %s; try --weight samples", weight_name(view->weight));
    else if (has_samples && selection->focus && selection->ignore)
        message("no stack matches --focus '%s' without matching --ignore '%s'", selection->focus,
                selection->ignore);
    else if (has_samples && selection->focus)
        message("no stack matches --focus '%s'", selection->focus);
    else if (has_samples && selection->ignore)
        message("every stack matches --ignore '%s'", selection->ignore);
    else if (profile_lost_count(view->profile))
        message("there are no samples: all that were due were lost");
    else if (hits)
        message("there are no samples: %s hit%s too few for the rate; record with a smaller -n",
                text_count(number, hits), hits == 1 ? " was" : "s were");
    else
        message("there are no samples: no probe was hit in the time recorded");
}

static bool print_report(const struct report_request *request, const struct profile *profile,
                         struct error *err)
{
    struct view *view = report_view(request, profile, err);
    if (!view)
        return false;
    reporting_prepare_output();
    request->kind->print(view, request, stdout);
    bool ok = reporting_finish_output(err);
    if (ok) {
        warn_of_gaps(profile);
        if (request->kind->shows_frames)
            explain_emptiness(view, &request->selection);
    }
    view_destroy(view);
    return ok;
}

static bool read_input(struct profile *profile, const char *path, struct error *err)
{
    if (strcmp(path, "-") == 0) {
        if (isatty(STDIN_FILENO))
            return error_set(err, "standard input is a terminal; pipe a recording into -i -");
        return recording_read(profile, STDIN_FILENO, "standard input", err);
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0 && errno == ENOENT && strcmp(path, DEFAULT_RECORDING) == 0)
        return error_set(err,
                         "cannot open %s: %s; record with 'bpsample -p PID -f FUNCTION', name a "
                         "recording with -i, or see --help",
                         path, strerror(ENOENT));
    if (fd < 0)
        return error_errno(err, "cannot open %.500s", path);
    bool ok = recording_read(profile, fd, path, err);
    close(fd);
    return ok;
}

bool report_inputs(const struct options *options, struct error *err)
{
    struct profile *profile = profile_create(options->report.kind->needs_timeline);
    bool ok = true;
    for (size_t i = 0; ok && i < options->input_count; i++)
        ok = read_input(profile, options->inputs[i], err);
    ok = ok && print_report(&options->report, profile, err);
    profile_destroy(profile);
    return ok;
}

bool report_recording(const struct options *options, int fd, const char *name, struct error *err)
{
    struct profile *profile = profile_create(options->report.kind->needs_timeline);
    bool ok =
        recording_read(profile, fd, name, err) && print_report(&options->report, profile, err);
    profile_destroy(profile);
    return ok;
}
