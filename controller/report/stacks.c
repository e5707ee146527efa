/* --stacks: the heaviest backtraces. */
#include "report/report.h"

#include "base/text.h"
#include "report/table.h"

#include <stdlib.h>
#include <string.h>

struct row {
    const struct view *view;
    const struct view_stack *stack;
    double weight;
};

/* Ties go by the labels from the leaf up, so the order does not depend on that of the samples. */
static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    const struct trie_node *nodes = a->view->trie.nodes;
    uint32_t first = a->stack->node;
    uint32_t second = b->stack->node;
    for (; first && second; first = nodes[first].parent, second = nodes[second].parent) {
        if (nodes[first].key != nodes[second].key)
            return strcmp(view_label(a->view, first), view_label(a->view, second));
    }
    return (first != TRIE_ROOT) - (second != TRIE_ROOT);
}

static bool is_group(const struct view *view, uint32_t node)
{
    return view->by && view->trie.nodes[node].parent == TRIE_ROOT;
}

static struct frame frame_at(const struct view *view, uint32_t node)
{
    if (is_group(view, node))
        return (struct frame){ 0 };
    return profile_frame(view->profile, view->frame_of_label[view->trie.nodes[node].key]);
}

static void print_text(const struct row *row, size_t index, FILE *out)
{
    const struct view *view = row->view;
    char number[TEXT_NUMBER_SIZE];
    fprintf(out, "%s#%zu  %.1f%%  %s: %s", index ? "\n" : "", index + 1,
            table_percent(row->weight, view->total.of[view->weight]), weight_name(view->weight),
            text_amount(number, row->weight));
    for (enum weight each = 0; each < WEIGHT_COUNT; each++) {
        if (each != view->weight && profile_weights(view->profile) & WEIGHT_BIT(each))
            fprintf(out, "  %s: %s", weight_name(each),
                    text_amount(number, row->stack->total.of[each]));
    }
    fputc('\n', out);
    for (uint32_t node = row->stack->node; node; node = view->trie.nodes[node].parent)
        fprintf(out, "    %s%s\n", view_label(view, node),
                frame_at(view, node).is_inlined ? " [inlined]" : "");
}

static void add_json_frame(const struct view *view, uint32_t node, bool lines, json_t *names,
                           json_t *frames)
{
    const struct profile *profile = view->profile;
    struct frame frame = frame_at(view, node);
    const char *label = view_label(view, node);
    char *name = is_group(view, node) ? alloc_string(label) : view_name(profile, frame.name);
    json_array_insert_new(names, 0, json_string(lines ? label : name));
    json_array_insert_new(
        frames, 0,
        json_pack("{ss so so so sb}", "name", name, "file", table_json_string(profile, frame.file),
                  "line", frame.line ? json_integer(frame.line) : json_null(), "module",
                  table_json_string(profile, frame.module), "inlined", frame.is_inlined));
    free(name);
}

static json_t *json_of(const struct row *row, bool lines)
{
    const struct view *view = row->view;
    const struct weights *total = &row->stack->total;
    json_t *names = json_array();
    json_t *frames = json_array();
    for (uint32_t node = row->stack->node; node; node = view->trie.nodes[node].parent)
        add_json_frame(view, node, lines, names, frames);
    return json_pack("{so sf so so so so}", "weight", table_json_amount(row->weight), "percent",
                     table_percent(row->weight, view->total.of[view->weight]), "samples",
                     table_json_amount(total->of[WEIGHT_SAMPLES]), "calls",
                     table_json_amount(total->of[WEIGHT_CALLS]), "stack", names, "frames", frames);
}

void report_stacks(const struct view *view, const struct report_request *request, FILE *out)
{
    struct row *rows = alloc_zeroed(view->stack_count, sizeof *rows);
    size_t count = 0;
    for (size_t i = 0; i < view->stack_count; i++) {
        const struct view_stack *stack = &view->stacks[i];
        if (stack->total.of[view->weight] != 0)
            rows[count++] = (struct row){ view, stack, stack->total.of[view->weight] };
    }
    qsort(rows, count, sizeof *rows, compare_rows);
    size_t shown = report_rows(request, count);
    for (size_t i = 0; i < shown && !ferror(out); i++) {
        if (request->json)
            table_json_row(out, i, json_of(&rows[i], request->selection.lines));
        else
            print_text(&rows[i], i, out);
    }
    if (request->json)
        table_json_finish(out, shown);
    else
        table_print_rest(out, request->kind->option, shown, count);
    free(rows);
}
