#include "checks.h"

#include "../unit/support/importing.h"
#include "base/clock.h"
#include "base/text.h"
#include "profile/baseline.h"
#include "report/foreign.h"
#include "report/report.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

static const struct variant {
    struct report_request request;
    bool has_base;
    bool is_summed;
} variants[] = {
    { .request.json = false },
    { .request.json = true },
    { .request.selection = { .lines = true, .by = GROUP_BY_THREAD }, .request.rows = 2 },
    { .request.selection.by = GROUP_BY_PROCESS, .request.json = true, .is_summed = true },
    { .has_base = true },
    { .request.json = true, .request.selection.lines = true, .has_base = true },
    { .request.selection = { .has_weight = true, .weight = WEIGHT_SAMPLES, .ignore = "^a" } },
    { .request.window.at_peak = true },
    { .request.window = { .from = SECOND, .to = 20 * SECOND }, .request.json = true },
    { .request.window.from = SECOND / 10, .request.step = 2 * SECOND },
    { .request.selection = { .has_weight = true, .weight = WEIGHT_LIVE_BLOCKS },
      .is_summed = true },
};

static void check_clean(char *text, size_t size)
{
    assert_int_equal(strlen(text), size);
    for (char *end = text; (end = strchr(end, '\n'));)
        *end = ' ';
    char *clean = text_clean(text);
    assert_string_equal(text, clean);
    free(clean);
}

static void check_json(const char *text, size_t size)
{
    json_error_t error;
    json_t *json = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);
    if (!json)
        fail_msg("%s in %.*s", error.text, (int)size, text);
    json_decref(json);
}

/* Nothing in the data may close its element. */
static void check_page(char *page)
{
    static const char opening[] = "type=\"application/json\"";
    char *element = strstr(page, opening);
    assert_non_null(element);
    char *data = strchr(element, '>') + 1;
    size_t size = strcspn(data, "<");
    check_json(data, size);
    data[size] = '\0';
    check_clean(data, size);
}

static void check_gzip(const char *bytes, size_t size)
{
    Bytef unpacked[4096];
    z_stream stream = { .next_in = (const Bytef *)bytes, .avail_in = (uInt)size };
    int status = inflateInit2(&stream, MAX_WBITS + 16);
    while (status == Z_OK) {
        stream.next_out = unpacked;
        stream.avail_out = sizeof unpacked;
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    assert_int_equal(status, Z_STREAM_END);
}

static void check_report(const struct profile *profile, struct report_request request)
{
    const struct report *kind = request.kind;
    struct error err = { "" };
    struct buffer remarks = { 0 };
    request.json = request.json && kind->has_json;
    request.remarks = &remarks;
    if (!kind->shows_frames) /* as the command line demands */
        request.selection = (struct selection){ .ignore = request.selection.ignore };
    if (report_is_of_live(kind) && !(WEIGHT_BIT(request.selection.weight) & WEIGHTS_LIVE))
        request.selection.has_weight = false;
    struct view *view = report_view(&request, profile, &err);
    assert_true(view || *err.message);
    if (!view)
        return;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    kind->print(view, &request, out);
    assert_int_equal(fclose(out), 0);
    if (view->is_imported && kind->shows_frames)
        foreign_explain(view, &request);
    if (request.json)
        check_json(text, size);
    if (kind->is_binary)
        check_gzip(text, size);
    else if (kind->print == report_html)
        check_page(text);
    else
        check_clean(text, size);
    free(text);
    buffer_clear(&remarks);
    view_destroy(view);
}

static bool read_side(check_reader *reader, int fd, struct profile *profile,
                      const struct variant *variant, struct error *err)
{
    const struct window *window = &variant->request.window;
    for (int i = 0; i <= variant->is_summed; i++) {
        assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
        if (!reader(fd, profile, err))
            return false;
    }
    return !window_is_set(window) || window_apply(window, profile, err);
}

void check_reports(check_reader *reader, const char *bytes, size_t size)
{
    const struct variant *variant = &variants[size % COUNT_OF(variants)];
    struct profile *profile = profile_create(true);
    struct error err = { "" };
    int fd = importing_file(bytes, size);
    bool ok = read_side(reader, fd, profile, variant, &err);
    if (ok && variant->has_base) {
        /* The input's first part is mostly good by itself, and makes the two sides differ. */
        baseline_set_aside(profile);
        assert_int_equal(ftruncate(fd, (off_t)(size - size / 4)), 0);
        ok = read_side(reader, fd, profile, variant, &err);
        if (ok)
            baseline_align(profile);
    }
    assert_true(ok || *err.message);
    for (size_t i = 0; ok && i < report_count; i++) {
        struct report_request request = variant->request;
        request.kind = &reports[i];
        request.leak_kinds = LEAK_KINDS_ALL;
        check_report(profile, request);
    }
    close(fd);
    profile_destroy(profile);
}
