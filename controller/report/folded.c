/* --folded: lines in bytewise order, straight from the trie, so that they are never all in memory.
 */
#include "report/report.h"

#include "base/alloc.h"
#include "base/huge.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PAGE 32 /* nodes */
#define OUTPUT_SIZE 131072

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

struct label {
    const char *text;
    size_t size;
};

/* Most nodes directly follow their parent and have no line, and take one byte here. */
struct folder {
    const struct view *view;
    struct label *labels;
    uint8_t *traits;
    uint32_t *first_stack;  /* of each page of nodes that has one */
    uint64_t *edges;        /* a parent above each of its other children, by the parent's page */
    uint32_t *first_edge;   /* of each page, and of the one after the last */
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
    if (count >= 0x1p64) {
        buffer_printf(text, " %.0f", count);
        return;
    }
    char digits[24];
    char *start = digits + sizeof digits;
    uint64_t rest = (uint64_t)count;
    do {
        *--start = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    *--start = ' ';
    buffer_add(text, start, (size_t)(digits + sizeof digits - start));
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
    struct branch branch = { .label = folder->labels[view->trie.nodes[node].key].text,
                             .prefix = prefix,
                             .node = node };
    if (folder->traits[node] & (HAS_NEXT_CHILD | HAS_OTHER_CHILDREN))
        push(folder, branch);
    /* What its chain ends in is wanted soon. */
    const struct view_stack *near = &view->stacks[folder->first_stack[node / PAGE]];
    for (size_t i = 0; i < 3 && near + i < view->stacks + view->stack_count; i++)
        __builtin_prefetch(near + i);
    __builtin_prefetch(folder->edges + folder->first_edge[node / PAGE]);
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

/* Most nodes have one child and no line. Such a chain goes straight into the text; returns its end.
 */
static uint32_t add_chain(const struct folder *folder, uint32_t node, struct buffer *text)
{
    const struct view *view = folder->view;
    while ((folder->traits[node] & ~HAS_LINE) == HAS_NEXT_CHILD &&
           !(folder->traits[node + 1] & HAS_LINE)) {
        struct label label = folder->labels[view->trie.nodes[++node].key];
        if (text->size + label.size + 2 > text->capacity)
            text->data = alloc_grow(text->data, &text->capacity, text->size + label.size + 2, 1);
        char *end = mempcpy(text->data + text->size, label.text, label.size);
        end[0] = ';';
        end[1] = '\0';
        text->size += label.size + 1;
    }
    return node;
}

/* Siblings lie far apart in memory, so their parts are all asked for before any is used. */
static void prefetch_node(const struct folder *folder, uint32_t node)
{
    const struct view *view = folder->view;
    __builtin_prefetch(&folder->traits[node]);
    for (size_t at = node; at < (size_t)node + 24 && at <= view->trie.last; at += 8)
        __builtin_prefetch(&view->trie.nodes[at]);
    __builtin_prefetch(&folder->first_edge[node / PAGE]);
    __builtin_prefetch(&folder->first_stack[node / PAGE]);
}

static void push_children(struct folder *folder, uint32_t parent, size_t prefix)
{
    size_t first = folder->pending_count;
    if (folder->traits[parent] & HAS_NEXT_CHILD)
        push_node(folder, parent + 1, prefix);
    if (folder->traits[parent] & HAS_OTHER_CHILDREN) {
        const uint64_t *start = folder->edges + folder->first_edge[parent / PAGE];
        const uint64_t *end = folder->edges + folder->first_edge[parent / PAGE + 1];
        for (const uint64_t *edge = start; edge < end; edge++) {
            if (*edge >> 32 == parent)
                prefetch_node(folder, (uint32_t)*edge);
        }
        for (const uint64_t *edge = start; edge < end; edge++) {
            if (*edge >> 32 == parent)
                push_node(folder, (uint32_t)*edge, prefix);
        }
    }
    if (folder->pending_count - first > 1)
        qsort(folder->pending + first, folder->pending_count - first, sizeof *folder->pending,
              compare_branches);
}

/* A counting sort: FIRST_EDGE holds sizes, then ends, and at last starts. */
static void find_children(struct folder *folder)
{
    const struct trie *trie = &folder->view->trie;
    size_t pages = trie_size(trie) / PAGE + 2;
    folder->first_edge = alloc_zeroed(pages, sizeof *folder->first_edge);
    for (uint32_t node = 1; node < trie_size(trie); node++) {
        uint32_t parent = trie->nodes[node].parent;
        folder->traits[parent] |= node == parent + 1 ? HAS_NEXT_CHILD : HAS_OTHER_CHILDREN;
        folder->first_edge[parent / PAGE] += node != parent + 1;
    }
    for (size_t page = 1; page < pages; page++)
        folder->first_edge[page] += folder->first_edge[page - 1];
    folder->edges = alloc_zeroed(folder->first_edge[pages - 1], sizeof *folder->edges);
    huge_advise(folder->edges, folder->first_edge[pages - 1] * sizeof *folder->edges);
    for (uint32_t node = trie->last; node != TRIE_ROOT; node--) {
        uint32_t parent = trie->nodes[node].parent;
        if (node != parent + 1)
            folder->edges[--folder->first_edge[parent / PAGE]] = (uint64_t)parent << 32 | node;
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

static void find_labels(struct folder *folder)
{
    const struct interner *labels = &folder->view->labels;
    folder->labels = alloc_zeroed(labels->count, sizeof *folder->labels);
    for (uint32_t i = 0; i < labels->count; i++)
        folder->labels[i] = (struct label){ interner_get(labels, i), interner_size(labels, i) };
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
    huge_advise(folder.traits, trie_size(&view->trie));
    find_labels(&folder);
    find_children(&folder);
    find_lines(&folder);
    struct buffer line = { 0 };
    struct buffer lines = { 0 }; /* stdio would make a system call for each few */
    push_children(&folder, TRIE_ROOT, 0);
    while (folder.pending_count) {
        struct branch branch = folder.pending[--folder.pending_count];
        line.size = branch.prefix;
        buffer_add(&line, branch.label, strlen(branch.label));
        add_ending(&line, &branch);
        if (!branch.is_line) {
            uint32_t end = add_chain(&folder, branch.node, &line);
            push_children(&folder, end, line.size);
            continue;
        }
        buffer_add(&lines, line.data, line.size);
        if (lines.size >= OUTPUT_SIZE) {
            bool has_failed = fwrite(lines.data, 1, lines.size, out) < lines.size;
            buffer_reset(&lines);
            if (has_failed)
                break;
        }
    }
    (void)fwrite(buffer_text(&lines), 1, lines.size, out);
    buffer_clear(&lines);
    buffer_clear(&line);
    free(folder.labels);
    free(folder.traits);
    free(folder.first_stack);
    free(folder.edges);
    free(folder.first_edge);
    free(folder.pending);
}
