#include "report/callers.h"

#include "base/text.h"
#include "report/table.h"

#include <stdlib.h>

/* CALLERS has room for every label. Returns how many have weight; those come first, in order. */
static size_t gather(const struct view *view, struct ranked *callers)
{
    for (const struct view_stack *stack = view->stacks; stack < view->stacks + view->stack_count;
         stack++)
        callers[view_culprit(view, stack)].weight += stack->total.of[view->weight];
    size_t count = 0;
    for (uint32_t label = 0; label < view->labels.count; label++) {
        callers[label].name = interner_get(&view->labels, label);
        if (callers[label].weight > 0)
            callers[count++] = callers[label];
    }
    table_rank(callers, count);
    return count;
}

void report_callers(const struct profile *profile, FILE *out, size_t rows)
{
    struct error err;
    struct view *view =
        view_create(profile, &(struct selection){ .lines = true }, &(struct view_style){ 0 }, &err);
    if (!view)
        return;
    struct ranked *callers = alloc_zeroed(view->labels.count, sizeof *callers);
    size_t count = gather(view, callers);
    double total = view->total.of[view->weight];
    int width = table_width(weight_name(view->weight), total);
    char number[TEXT_NUMBER_SIZE];
    if (count)
        fprintf(out, "  %6s  %*s  top callers\n", "share", width, weight_name(view->weight));
    for (size_t i = 0; i < count && i < rows; i++)
        fprintf(out, "  %5.1f%%  %*s  %s\n", table_percent(callers[i].weight, total), width,
                text_amount(number, callers[i].weight), callers[i].name);
    if (count > rows)
        fprintf(out, "  (%zu more)\n", count - rows);
    free(callers);
    view_destroy(view);
}
