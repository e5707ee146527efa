#include "report/backtrace.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MANY_CALLERS "[several callers]"

void backtrace_print(const struct backtrace *backtrace, FILE *out)
{
    const struct view *view = backtrace->view;
    for (uint32_t node = backtrace->node; node != backtrace->stop;
         node = view->trie.nodes[node].parent)
        fprintf(out, "  %c %s%s\n", node == backtrace->marked ? '>' : ' ', view_label(view, node),
                view->has_lines && view_frame(view, node).is_inlined ? " [inlined]" : "");
    if (backtrace->stop != TRIE_ROOT)
        fputs("    " MANY_CALLERS "\n", out);
}

static json_t *json_of_frame(const struct profile *profile, const char *name,
                             const struct frame *frame)
{
    return json_pack("{ss so so so sb}", "name", name, "file",
                     table_json_string(profile, frame->file), "line",
                     frame->line ? json_integer(frame->line) : json_null(), "module",
                     table_json_string(profile, frame->module), "inlined", frame->is_inlined);
}

void backtrace_set_json(const struct backtrace *backtrace, bool lines, json_t *object)
{
    const struct view *view = backtrace->view;
    json_t *names = json_array();
    json_t *frames = json_array();
    for (uint32_t node = backtrace->node; node != backtrace->stop;
         node = view->trie.nodes[node].parent) {
        struct frame frame = view_frame(view, node);
        const char *label = view_label(view, node);
        char *name =
            view_is_group(view, node) ? alloc_string(label) : view_name(view->profile, frame.name);
        frame.line = view->has_lines ? frame.line : 0; /* or it would be one of several */
        json_array_insert_new(names, 0, json_string(lines ? label : name));
        json_array_insert_new(frames, 0, json_of_frame(view->profile, name, &frame));
        free(name);
    }
    if (backtrace->stop != TRIE_ROOT) {
        json_array_insert_new(names, 0, json_string(MANY_CALLERS));
        json_array_insert_new(frames, 0,
                              json_of_frame(view->profile, MANY_CALLERS, &(struct frame){ 0 }));
    }
    json_object_set_new(object, "stack", names);
    json_object_set_new(object, "frames", frames);
}

int backtrace_compare(const struct view *view, uint32_t first, uint32_t second)
{
    const struct trie_node *nodes = view->trie.nodes;
    for (; first && second; first = nodes[first].parent, second = nodes[second].parent) {
        if (nodes[first].key != nodes[second].key)
            return strcmp(view_label(view, first), view_label(view, second));
    }
    return (first != TRIE_ROOT) - (second != TRIE_ROOT);
}

void backtrace_describe_blocks(double blocks, const struct facts *facts, struct buffer *text)
{
    char number[TEXT_NUMBER_SIZE];
    buffer_printf(text, "%s block%s", text_amount(number, blocks),
                  fabs(round(blocks)) == 1 ? "" : "s");
    if (!facts->has_sizes)
        return;
    buffer_printf(text, " of %s", text_count(number, facts->smallest));
    if (facts->largest != facts->smallest)
        buffer_printf(text, " to %s", text_count(number, facts->largest));
    buffer_printf(text, " byte%s", text_plural(facts->largest));
}

/* In seconds. */
static double mean_age(const struct facts *facts)
{
    return fmin(fmax(facts->ages / facts->blocks / 1000, 0), 0x1p32);
}

void backtrace_describe_age(const struct facts *facts, struct buffer *text)
{
    char number[TEXT_NUMBER_SIZE];
    if (facts->blocks > 0)
        buffer_printf(text, ", mean age %s",
                      text_duration(number, (uint64_t)(mean_age(facts) * (double)SECOND)));
}

void backtrace_set_facts(const struct facts *facts, json_t *object)
{
    json_object_set_new(object, "smallest",
                        table_json_amount(facts->has_sizes ? (double)facts->smallest : NAN));
    json_object_set_new(object, "largest",
                        table_json_amount(facts->has_sizes ? (double)facts->largest : NAN));
    json_object_set_new(object, "mean_age",
                        facts->blocks > 0 ? json_real(round(mean_age(facts) * 1000) / 1000)
                                          : json_null());
}
