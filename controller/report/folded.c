/* --folded: lines in bytewise order, straight from the trie, so that they are never all in memory.
 */
#include "report/report.h"

#include "base/alloc.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PAGE 32 /* nodes */

/* The length of the white space at TEXT. Viewers take Unicode's spaces for spaces too. */
static size_t space_at(const char *text)
{
    static const char *const wide[] = { "\u00a0", "\u1680", "\u202f", "\u205f", "\u3000" };
    if ((unsigned char)*text < 0x80)
        return *text == ' ';
    for (size_t i = 0; i < COUNT_OF(wide); i++) {
        if (strncmp(text, wide[i], strlen(wide[i])) == 0)
            return strlen(wide[i]);
    }
    return strncmp(text, "\u2000", 3) >= 0 && strncmp(text, "\u200a", 3) <= 0 ? 3 : 0;
}

void report_folded_escape(char *label)
{
    char *end = label;
    for (const char *at = label; *at;) {
        size_t space = space_at(at);
        if (!space)
            *end++ = (char)(*at == ';' ? ':' : *at);
        else if (end > label)
            *end++ = ' ';
        at += space ? space : 1;
    }
    while (end > label && end[-1] == ' ')
        end--;
    if (end == label && *label)
        *end++ = '_';
    *end = '\0';

    /* A space and a number at the end would read as a second count, and '#' as a comment. */
    char *last = strrchr(label, ' ');
    if (last && isdigit((unsigned char)last[1]) && !last[1 + strspn(last + 1, "0123456789.")])
        *last = '_';
    if (*label == '#')
        *label = '_';
}

/* What may follow the labels above NODE: its label and a count, or its label, ';' and more. The
 * two need not be neighbours: "f 1" sorts before "f2 1", and "f;g 1" after it. */
struct branch {
    const char *label;
    bool is_line; /* otherwise more frames follow */
    double count;
    double before; /* the base's count; negative if there is no base */
    size_t prefix; /* the length of the text above it */
    uint32_t node;
};

enum {
    HAS_LINE = 1,
    HAS_NEXT_CHILD = 2, /* the node that follows it */
    HAS_OTHER_CHILDREN = 4,
};

/* Most nodes directly follow their parent and have no line, and take one byte here. */
struct folder {
    const struct view *view;
    uint8_t *traits;
    uint32_t *first_stack; /* of each page of nodes that has one */
    uint64_t *edges;       /* a parent above each of its other children, sorted */
    size_t edge_count;
    struct map first_edge;  /* by parent */
    struct branch *pending; /* the next to print is last */
    size_t pending_count;
    size_t pending_capacity;
};

/* Viewers take no negative counts, which a stack that shrank in a window would have. */
static double count_of(const struct view *view, size_t stack)
{
    return fmax(round(view->stacks[stack].total.of[view->weight]), 0);
}

static void add_count(struct buffer *text, double count)
{
    char digits[64];
    int size = count >= 0x1p64 ? snprintf(digits, sizeof digits, " %.0f", count)
                               : snprintf(digits, sizeof digits, " %" PRIu64, (uint64_t)count);
    buffer_add(text, digits, (size_t)size);
}

static void add_ending(struct buffer *text, const struct branch *branch)
{
    if (branch->is_line && branch->before >= 0)
        add_count(text, branch->before);
    if (branch->is_line)
        add_count(text, branch->count);
    buffer_add(text, branch->is_line ? "\n" : ";", 1);
}

/* The byte at AT in BRANCH's label, or the first of its ending. */
static int byte_at(const struct branch *branch, size_t at)
{
    if (branch->label[at])
        return (unsigned char)branch->label[at];
    return branch->is_line ? ' ' : ';';
}

/* Descending order. */
static int compare_branches(const void *left, const void *right)
{
    const struct branch *pair[] = { right, left };
    size_t at = 0;
    while (pair[0]->label[at] && pair[0]->label[at] == pair[1]->label[at])
        at++;
    int order = byte_at(pair[0], at) - byte_at(pair[1], at);
    if (order)
        return order;
    /* One label is the other, a space and more, so the count decides. */
    struct buffer texts[2] = { { 0 } };
    for (size_t i = 0; i < 2; i++) {
        buffer_printf(&texts[i], "%s", pair[i]->label + at);
        add_ending(&texts[i], pair[i]);
    }
    order = strcmp(buffer_text(&texts[0]), buffer_text(&texts[1]));
    buffer_clear(&texts[0]);
    buffer_clear(&texts[1]);
    return order;
}

static void push(struct folder *folder, struct branch branch)
{
    folder->pending = alloc_grow(folder->pending, &folder->pending_capacity,
                                 folder->pending_count + 1, sizeof *folder->pending);
    folder->pending[folder->pending_count++] = branch;
}

static void push_node(struct folder *folder, uint32_t node, size_t prefix)
{
    const struct view *view = folder->view;
    struct branch branch = { .label = view_label(view, node), .prefix = prefix, .node = node };
    if (folder->traits[node] & (HAS_NEXT_CHILD | HAS_OTHER_CHILDREN))
        push(folder, branch);
    if (folder->traits[node] & HAS_LINE) {
        size_t stack = folder->first_stack[node / PAGE];
        while (view->stacks[stack].node != node)
            stack++;
        branch.is_line = true;
        branch.count = count_of(view, stack);
        branch.before = view->base ? count_of(view->base, stack) : -1;
        push(folder, branch);
    }
}

static void push_children(struct folder *folder, uint32_t parent, size_t prefix)
{
    size_t first = folder->pending_count;
    if (folder->traits[parent] & HAS_NEXT_CHILD)
        push_node(folder, parent + 1, prefix);
    uint64_t at = 0;
    if (folder->traits[parent] & HAS_OTHER_CHILDREN && map_get(&folder->first_edge, parent, &at)) {
        for (; at < folder->edge_count && folder->edges[at] >> 32 == parent; at++)
            push_node(folder, (uint32_t)folder->edges[at], prefix);
    }
    if (folder->pending_count - first > 1)
        qsort(folder->pending + first, folder->pending_count - first, sizeof *folder->pending,
              compare_branches);
}

static int compare_edges(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void find_children(struct folder *folder)
{
    const struct trie *trie = &folder->view->trie;
    folder->edges = alloc_zeroed(trie->children.count, sizeof *folder->edges);
    for (uint32_t node = 1; node < trie_size(trie); node++) {
        uint32_t parent = trie->nodes[node].parent;
        folder->traits[parent] |= node == parent + 1 ? HAS_NEXT_CHILD : HAS_OTHER_CHILDREN;
        if (node != parent + 1)
            folder->edges[folder->edge_count++] = (uint64_t)parent << 32 | node;
    }
    qsort(folder->edges, folder->edge_count, sizeof *folder->edges, compare_edges);
    for (size_t at = 0; at < folder->edge_count; at++) {
        if (!at || folder->edges[at] >> 32 != folder->edges[at - 1] >> 32)
            map_put(&folder->first_edge, folder->edges[at] >> 32, at);
    }
}

static void find_lines(struct folder *folder)
{
    const struct view *view = folder->view;
    folder->first_stack = alloc_zeroed(trie_size(&view->trie) / PAGE + 1, sizeof(uint32_t));
    for (size_t i = view->stack_count; i-- > 0;) {
        const struct view_stack *stack = &view->stacks[i];
        folder->first_stack[stack->node / PAGE] = (uint32_t)i;
        if (count_of(view, i) > 0 || (view->base && count_of(view->base, i) > 0))
            folder->traits[stack->node] |= HAS_LINE;
    }
}

static void tell_of_shrinking(const struct view *view, const struct report_request *request)
{
    size_t count = 0;
    for (size_t i = 0; i < view->stack_count; i++)
        count += view->stacks[i].total.of[view->weight] <= -0.5;
    if (count)
        report_remark(request, "folded stacks cannot be negative, so %zu that shrank count as zero",
                      count);
}

void report_folded(const struct view *view, const struct report_request *request, FILE *out)
{
    tell_of_shrinking(view, request);
    struct folder folder = { .view = view, .traits = alloc_zeroed(trie_size(&view->trie), 1) };
    find_children(&folder);
    find_lines(&folder);
    struct buffer line = { 0 };
    push_children(&folder, TRIE_ROOT, 0);
    while (folder.pending_count) {
        struct branch branch = folder.pending[--folder.pending_count];
        line.size = branch.prefix;
        buffer_add(&line, branch.label, strlen(branch.label));
        add_ending(&line, &branch);
        if (!branch.is_line)
            push_children(&folder, branch.node, line.size);
        else if (fwrite(line.data, 1, line.size, out) < line.size)
            break;
    }
    buffer_clear(&line);
    free(folder.traits);
    free(folder.first_stack);
    free(folder.edges);
    map_clear(&folder.first_edge);
    free(folder.pending);
}
