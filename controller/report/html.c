/* --html: one page. Its summary and verdicts are those reports' own output, so they cannot differ.
 */
#include "report/html.h"

#include "base/clock.h"
#include "report/foreign.h"
#include "report/leaks.h"
#include "report/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DATA_MARK "@DATA@"
#define MOST_VERDICTS 100

extern const char html_page[]; /* from page/page.mk */

/* Takes VALUE. */
static void print_member(const char *key, json_t *value, FILE *out)
{
    fprintf(out, ",\n\"%s\":", key);
    json_dumpf(alloc_checked(value), out, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(value);
}

static json_t *json_of_text(const char *text)
{
    if (!text)
        return json_null();
    char *clean = text_clean(text);
    json_t *value = json_string(clean);
    free(clean);
    return value;
}

static json_t *json_of_lines(const char *text)
{
    json_t *lines = json_array();
    while (*text) {
        size_t length = strcspn(text, "\n");
        char *line = alloc_substring(text, length);
        json_array_append_new(lines, json_of_text(line));
        free(line);
        text += length + (text[length] != '\0');
    }
    return lines;
}

static void close_text(FILE *stream)
{
    if (ferror(stream) || fclose(stream) != 0)
        alloc_checked(NULL);
}

static json_t *json_of_kinds(const struct report_request *request)
{
    json_t *kinds = json_array();
    for (enum leak_kind kind = 0; kind < LEAK_KIND_COUNT; kind++)
        json_array_append_new(kinds, json_pack("{ss ss sb}", "name", leak_kind_name(kind), "phrase",
                                               leak_kind_phrase(kind), "kept",
                                               !request->has_leak_kinds ||
                                                   request->leak_kinds & LEAK_KIND_BIT(kind)));
    return kinds;
}

static void print_settings(const struct view *view, const struct report_request *request, FILE *out)
{
    const struct selection *selection = &request->selection;
    const struct window *window = &request->window;
    json_t *weights = json_array();
    for (enum weight each = 0; each < WEIGHT_COUNT; each++) {
        if (view->weights & WEIGHT_BIT(each))
            json_array_append_new(weights, json_string(weight_name(each)));
    }
    json_t *wrappers = json_array();
    for (size_t i = 0; i < selection->wrapper_count; i++)
        json_array_append_new(wrappers, json_of_text(selection->wrappers[i]));
    const char *by = selection->by == GROUP_BY_THREAD ? "thread" : "process";
    print_member("weights", weights, out);
    print_member("weight", json_string(weight_name(view->weight)), out);
    if (view->has_leak_kinds)
        print_member("kinds", json_of_kinds(request), out);
    print_member("options",
                 json_pack("{so so so sb ss? sf sf sb}", "focus", json_of_text(selection->focus),
                           "ignore", json_of_text(selection->ignore), "wrappers", wrappers, "lines",
                           selection->lines, "by", selection->by ? by : NULL, "from",
                           (double)window->from / (double)SECOND, "to",
                           (double)window->to / (double)SECOND, "peak", window->at_peak),
                 out);
}

/* REQUEST, as if for the report OPTION, with no remarks. */
static struct report_request request_for(const char *option, const struct report_request *request)
{
    struct report_request own = *request;
    own.kind = report_find(option);
    own.remarks = NULL;
    return own;
}

static void print_summary(const struct profile *profile, const struct report_request *request,
                          FILE *out)
{
    struct report_request own = request_for("summary", request);
    struct error err;
    struct view *view = report_view(&own, profile, &err);
    if (!view)
        return;
    char *text = NULL;
    size_t size = 0;
    FILE *stream = alloc_checked(open_memstream(&text, &size));
    report_summary(view, &own, stream);
    close_text(stream);
    print_member("summaryText", json_of_lines(text), out);
    free(text);
    own.json = true;
    fputs(",\n\"summary\":", out);
    report_summary(view, &own, out);
    view_destroy(view);
}

/* Without a verdict there is no "leaks", and "leakRemarks" says why. */
static void print_verdicts(const struct profile *profile, const struct report_request *request,
                           FILE *out)
{
    struct buffer remarks = { 0 };
    struct report_request own = request_for("leaks", request);
    own.json = true;
    own.rows = MOST_VERDICTS;
    own.remarks = &remarks;
    if (!(WEIGHT_BIT(own.selection.weight) & WEIGHTS_LIVE))
        own.selection.has_weight = false;
    struct error err;
    struct view *view = report_view(&own, profile, &err);
    if (!view)
        report_remark(&own, "%s", err.message);
    if (view) {
        fprintf(out, ",\n\"mostLeaks\":%d,\"leaks\":", MOST_VERDICTS);
        report_leaks(view, &own, out);
    }
    if (view && view->is_imported)
        foreign_explain(view, &own);
    if (view && view->base && !view->is_imported) {
        fputs(",\n\"cured\":", out);
        leaks_print_cured(view, &own, out);
    }
    print_member("leakRemarks", json_of_lines(buffer_text(&remarks)), out);
    buffer_clear(&remarks);
    view_destroy(view);
}

static void print_data(const struct view *view, const struct report_request *request, FILE *out)
{
    fputs("{\"version\":\"" BPSAMPLE_VERSION "\"", out);
    print_settings(view, request, out);
    print_member("warnings", json_of_lines(request->remarks ? buffer_text(request->remarks) : ""),
                 out);
    print_summary(view->profile, request, out);
    if (view->facts)
        print_verdicts(view->profile, request, out);
    struct report_request own = request_for("top", request);
    struct error err;
    /* The same selection has made VIEW, so only memory can be lacking. */
    struct view *top = alloc_checked(report_view(&own, view->profile, &err));
    html_print_stacks(view, top, out);
    view_destroy(top);
    html_print_steps(view, out);
    fputc('}', out);
}

/* In JSON a '<' can only be in a string. With none left, nothing ends or hides the element. */
static void print_guarded(const char *json, FILE *out)
{
    for (const char *next; (next = strchr(json, '<')); json = next + 1) {
        (void)fwrite(json, 1, (size_t)(next - json), out);
        fputs("\\u003c", out);
    }
    fputs(json, out);
}

void report_html(const struct view *view, const struct report_request *request, FILE *out)
{
    char *json = NULL;
    size_t size = 0;
    FILE *stream = alloc_checked(open_memstream(&json, &size));
    print_data(view, request, stream);
    close_text(stream);
    const char *mark = strstr(html_page, DATA_MARK);
    (void)fwrite(html_page, 1, (size_t)(mark - html_page), out);
    print_guarded(json, out);
    fputs(mark + strlen(DATA_MARK), out);
    free(json);
}

void html_print_item(size_t index, double number, FILE *out)
{
    if (index)
        fputc(',', out);
    if (!isfinite(number))
        fputs("null", out);
    else if (fabs(number) < 0x1p53 && number == trunc(number))
        fprintf(out, "%lld", (long long)number);
    else
        fprintf(out, "%.17g", number);
}
