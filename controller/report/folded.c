/* --folded: lines in bytewise order, straight from the trie, so that they are never all in memory.
 */
#include "report/report.h"

#include "base/alloc.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NOT_A_LINE UINT32_MAX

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
    uint32_t node;
    uint32_t stack; /* in the view, or NOT_A_LINE */
    size_t prefix;  /* the length of the text above it */
};

enum {
    HAS_LINE = 1,
    HAS_NEXT_CHILD = 2, /* the node that follows it */
    HAS_OTHER_CHILDREN = 4,
};

struct folder {
    const struct view *view;
    /* Most nodes directly follow their parent, and have no more to them. Maps hold the rest. */
    uint8_t *traits;
    struct map first_child;
    struct map next_sibling;
    struct map stack_of_node;
    struct branch *pending; /* the next to print is last */
    size_t pending_count;
    size_t pending_capacity;
};

static double count_of(const struct view *view, size_t stack)
{
    return round(view->stacks[stack].total.of[view->weight]);
}

static void add_ending(struct buffer *text, const struct view *view, const struct branch *branch)
{
    if (branch->stack == NOT_A_LINE) {
        buffer_add(text, ";", 1);
        return;
    }
    char digits[64];
    double count = count_of(view, branch->stack);
    int size = count < 0x1p64 ? snprintf(digits, sizeof digits, " %" PRIu64 "\n", (uint64_t)count)
                              : snprintf(digits, sizeof digits, " %.0f\n", count);
    buffer_add(text, digits, (size_t)size);
}

/* Descending order. The endings matter only if one label starts with the other. */
static int compare_branches(const void *left, const void *right, void *context)
{
    const struct view *view = ((const struct folder *)context)->view;
    const struct branch *branches[] = { right, left };
    const char *a = view_label(view, branches[0]->node);
    const char *b = view_label(view, branches[1]->node);
    for (; *a && *a == *b; a++)
        b++;
    if (*a && *b)
        return (unsigned char)*a - (unsigned char)*b;
    int first = *a ? (unsigned char)*a : branches[0]->stack == NOT_A_LINE ? ';' : ' ';
    int second = *b ? (unsigned char)*b : branches[1]->stack == NOT_A_LINE ? ';' : ' ';
    if (first != second)
        return first - second;
    struct buffer rests[2] = { { 0 } };
    for (size_t i = 0; i < 2; i++) {
        buffer_printf(&rests[i], "%s", i ? b : a);
        add_ending(&rests[i], view, branches[i]);
    }
    int order = strcmp(rests[0].data, rests[1].data);
    buffer_clear(&rests[0]);
    buffer_clear(&rests[1]);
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
    uint64_t stack = 0;
    if (folder->traits[node] & HAS_LINE && map_get(&folder->stack_of_node, node, &stack))
        push(folder, (struct branch){ node, (uint32_t)stack, prefix });
    if (folder->traits[node] & (HAS_NEXT_CHILD | HAS_OTHER_CHILDREN))
        push(folder, (struct branch){ node, NOT_A_LINE, prefix });
}

static void push_children(struct folder *folder, uint32_t parent, size_t prefix)
{
    size_t first = folder->pending_count;
    if (folder->traits[parent] & HAS_NEXT_CHILD)
        push_node(folder, parent + 1, prefix);
    uint64_t node = 0;
    bool more =
        folder->traits[parent] & HAS_OTHER_CHILDREN && map_get(&folder->first_child, parent, &node);
    for (; more; more = map_get(&folder->next_sibling, node, &node))
        push_node(folder, (uint32_t)node, prefix);
    if (folder->pending_count - first > 1)
        qsort_r(folder->pending + first, folder->pending_count - first, sizeof *folder->pending,
                compare_branches, folder);
}

static void link_nodes(struct folder *folder)
{
    const struct view *view = folder->view;
    for (uint32_t node = 1; node < trie_size(&view->trie); node++) {
        uint32_t parent = view->trie.nodes[node].parent;
        folder->traits[parent] |= node == parent + 1 ? HAS_NEXT_CHILD : HAS_OTHER_CHILDREN;
        if (node == parent + 1)
            continue;
        uint64_t sibling = 0;
        if (map_get(&folder->first_child, parent, &sibling))
            map_put(&folder->next_sibling, node, sibling);
        map_put(&folder->first_child, parent, node);
    }
    for (size_t i = 0; i < view->stack_count; i++) {
        if (count_of(view, i) > 0) {
            folder->traits[view->stacks[i].node] |= HAS_LINE;
            map_put(&folder->stack_of_node, view->stacks[i].node, i);
        }
    }
}

void report_folded(const struct view *view, const struct report_request *request, FILE *out)
{
    (void)request;
    struct folder folder = { .view = view, .traits = alloc_zeroed(trie_size(&view->trie), 1) };
    link_nodes(&folder);
    struct buffer line = { 0 };
    push_children(&folder, TRIE_ROOT, 0);
    while (folder.pending_count) {
        struct branch branch = folder.pending[--folder.pending_count];
        uint32_t label = view->trie.nodes[branch.node].key;
        line.size = branch.prefix;
        buffer_add(&line, interner_get(&view->labels, label), interner_size(&view->labels, label));
        add_ending(&line, view, &branch);
        if (branch.stack == NOT_A_LINE)
            push_children(&folder, branch.node, line.size);
        else if (fwrite(line.data, 1, line.size, out) < line.size)
            break;
    }
    buffer_clear(&line);
    free(folder.traits);
    map_clear(&folder.first_child);
    map_clear(&folder.next_sibling);
    free(folder.pending);
    map_clear(&folder.stack_of_node);
}
