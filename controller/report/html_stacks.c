/* The page's tree of stacks. It holds no name or node of a stack that the filters drop. */
#include "report/html.h"

#include "report/table.h"

#include <math.h>
#include <stdlib.h>

/* The page's number for each of the view's nodes, from 1 and in their order; 0 if it is unused. */
static uint32_t *number_nodes(const struct view *view)
{
    size_t size = trie_size(&view->trie);
    uint32_t *numbers = alloc_zeroed(size, sizeof *numbers);
    for (size_t i = 0; i < view->stack_count; i++) {
        for (uint32_t node = view->stacks[i].node; node != TRIE_ROOT && !numbers[node];
             node = view->trie.nodes[node].parent)
            numbers[node] = 1;
    }
    uint32_t count = 0;
    for (size_t node = 1; node < size; node++)
        numbers[node] = numbers[node] ? ++count : 0;
    return numbers;
}

/* Returns the place of each label among the names, from 1. */
static uint32_t *print_names(const struct view *view, const uint32_t *numbers, FILE *out)
{
    uint32_t *places = alloc_zeroed(view->labels.count, sizeof *places);
    uint32_t count = 0;
    fputs(",\n\"names\":[", out);
    for (uint32_t node = 1; node < trie_size(&view->trie); node++) {
        uint32_t *place = &places[view->trie.nodes[node].key];
        if (!numbers[node] || *place)
            continue;
        fputs(count ? "," : "", out);
        *place = ++count;
        json_t *name = alloc_checked(json_string(view_label(view, node)));
        json_dumpf(name, out, JSON_ENCODE_ANY);
        json_decref(name);
    }
    fputc(']', out);
    return places;
}

static void print_nodes(const struct view *view, const uint32_t *numbers, const uint32_t *places,
                        FILE *out)
{
    fputs(",\n\"nodes\":[", out);
    for (uint32_t node = 1; node < trie_size(&view->trie); node++) {
        const struct trie_node *own = &view->trie.nodes[node];
        if (numbers[node])
            fprintf(out, "%s%u,%u", numbers[node] > 1 ? "," : "",
                    numbers[node] - numbers[own->parent], places[own->key] - 1);
    }
    fputc(']', out);
}

static uint32_t *measure_depths(const struct view *view)
{
    uint32_t *depths = alloc_zeroed(trie_size(&view->trie), sizeof *depths);
    for (size_t node = 1; node < trie_size(&view->trie); node++)
        depths[node] = depths[view->trie.nodes[node].parent] + 1;
    return depths;
}

/* How many frames --top leaves off the end of each stack. */
static void print_cuts(const struct view *view, const struct view *top, FILE *out)
{
    uint32_t *whole = measure_depths(view);
    uint32_t *kept = measure_depths(top);
    uint32_t *cuts = alloc_zeroed(view->stack_count, sizeof *cuts);
    for (size_t i = 0; i < view->profile->stack_count; i++) {
        uint32_t stack = view->stack_of[i];
        if (stack != VIEW_NONE)
            cuts[stack] =
                whole[view->stacks[stack].node] - kept[top->stacks[top->stack_of[i]].node];
    }
    fputs(",\"cuts\":[", out);
    for (size_t i = 0; i < view->stack_count; i++)
        html_print_item(i, cuts[i], out);
    fputc(']', out);
    free(cuts);
    free(kept);
    free(whole);
}

static void print_sizes(const struct view *view, FILE *out)
{
    fputs(",\"sizes\":[", out);
    for (size_t i = 0; i < view->stack_count; i++) {
        const struct facts *facts = &view->facts[i];
        html_print_item(2 * i, facts->has_sizes ? (double)facts->smallest : NAN, out);
        html_print_item(2 * i + 1, facts->has_sizes ? (double)facts->largest : NAN, out);
    }
    fputc(']', out);
}

static void print_kinds(const struct view *view, FILE *out)
{
    fputs(",\"kinds\":[", out);
    for (size_t i = 0; i < view->stack_count; i++)
        html_print_item(i, view_leak_kind(view, view->stacks[i].node), out);
    fputc(']', out);
}

void html_print_stacks(const struct view *view, const struct view *top, FILE *out)
{
    uint32_t *numbers = number_nodes(view);
    uint32_t *places = print_names(view, numbers, out);
    print_nodes(view, numbers, places, out);
    fputs(",\n\"stacks\":{\"nodes\":[", out);
    double last = 0;
    for (size_t i = 0; i < view->stack_count; i++) {
        html_print_item(i, numbers[view->stacks[i].node] - last, out);
        last = numbers[view->stacks[i].node];
    }
    fputc(']', out);
    print_cuts(view, top, out);
    if (view->facts)
        print_sizes(view, out);
    if (view->has_leak_kinds)
        print_kinds(view, out);
    fputc('}', out);
    free(places);
    free(numbers);
}
