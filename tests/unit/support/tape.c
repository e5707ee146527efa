#include "tape.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "recording/reader.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static struct tape start(bool follows_blocks, bool has_sizes)
{
    static const char *const probes[] = { "probed" };
    struct recorder_run run = {
        .command = "program",
        .pid = 7,
        .interval = SECOND,
        .every = !has_sizes,
        .follows_blocks = follows_blocks,
        .has_sizes = has_sizes,
        .probes = probes,
        .probe_count = 1,
    };
    int fd = memfd_create("tape", MFD_CLOEXEC);
    assert_true(fd >= 0);
    return (struct tape){ fd, recorder_create(fd, &run) };
}

struct tape tape_start(void)
{
    return start(false, false);
}

struct tape tape_start_blocks(bool has_sizes)
{
    return start(true, has_sizes);
}

uint32_t tape_stack(struct tape *tape, const char *path, const char *thread)
{
    uint32_t *frames = alloc_zeroed(strlen(path) + 1, sizeof *frames);
    char *copy = alloc_string(path);
    size_t depth = 0;
    for (char *rest = copy; rest;) {
        struct recorder_frame frame = { .name = strsep(&rest, "|") };
        char *mark = strstr(frame.name, "@@");
        if (mark) {
            *mark = '\0';
            frame.file = "main.c";
            frame.line = (unsigned)strtoul(mark + 2, NULL, 10);
        }
        frames[depth++] = recorder_frame(tape->recorder, &frame);
    }
    uint32_t stack = recorder_stack(tape->recorder, frames, depth,
                                    &(struct recorder_thread){ 7, "program", thread });
    free(copy);
    free(frames);
    return stack;
}

void tape_interval(struct tape *tape, uint64_t time, uint64_t hits)
{
    struct error err;
    recorder_interval(tape->recorder, time,
                      &(struct recorder_counters){ .probe_hits = &hits, .hits = hits });
    assert_true(recorder_flush(tape->recorder, &err));
}

struct buffer tape_finish(struct tape *tape)
{
    struct error err;
    recorder_finish(tape->recorder, RECORDER_END_DURATION, NULL);
    assert_true(recorder_flush(tape->recorder, &err));
    recorder_destroy(tape->recorder);
    struct buffer bytes = { 0 };
    char *path = alloc_printf("/proc/self/fd/%d", tape->fd);
    assert_true(buffer_load(&bytes, path));
    free(path);
    close(tape->fd);
    return bytes;
}

bool tape_read(struct profile *profile, const void *bytes, size_t size, struct error *err)
{
    int fd = memfd_create("tape", MFD_CLOEXEC);
    assert_int_equal(pwrite(fd, bytes, size, 0), size);
    bool ok = recording_read(profile, fd, "tape", err);
    close(fd);
    return ok;
}

struct profile *tape_profile(struct tape *tape)
{
    struct buffer bytes = tape_finish(tape);
    struct profile *profile = profile_create(true);
    struct error err;
    assert_true(tape_read(profile, bytes.data, bytes.size, &err));
    buffer_clear(&bytes);
    return profile;
}

json_t *tape_json(const struct profile *profile, const char *option, struct report_request request)
{
    request.json = true;
    char *text = tape_report(profile, option, request);
    json_t *document = json_loads(text, 0, NULL);
    assert_non_null(document);
    free(text);
    return document;
}

double tape_number(const json_t *object, const char *key)
{
    assert_true(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

char *tape_report(const struct profile *profile, const char *option, struct report_request request)
{
    struct error err;
    request.kind = report_find(option);
    struct view *view = report_view(&request, profile, &err);
    assert_non_null(view);
    char *text = NULL;
    size_t size = 0;
    FILE *out = alloc_checked(open_memstream(&text, &size));
    request.kind->print(view, &request, out);
    assert_int_equal(fclose(out), 0);
    view_destroy(view);
    return text;
}
