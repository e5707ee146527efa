#include "report/holder_rows.h"

#include "report/backtrace.h"

#include <stdlib.h>
#include <string.h>

struct gatherer {
    struct holder_rows *rows;
    bool splits_types;
    size_t capacity;
    struct interner keys;
    struct view *whole; /* names the links, whose stacks the filters may drop */
    struct map name_of_string;
    struct map name_of_label;
};

static uint32_t name_string(struct gatherer *gatherer, uint32_t string)
{
    uint64_t name = 0;
    if (string && !map_get(&gatherer->name_of_string, string, &name)) {
        char *text = view_name(gatherer->whole->profile, string);
        name = interner_add_text(&gatherer->rows->names, text);
        map_put(&gatherer->name_of_string, string, name);
        free(text);
    }
    return (uint32_t)name;
}

static uint32_t name_function(struct gatherer *gatherer, uint32_t stack)
{
    const struct view *whole = gatherer->whole;
    uint32_t node = whole->stacks[whole->stack_of[stack]].charged;
    uint64_t name = 0;
    if (!map_get(&gatherer->name_of_label, whole->trie.nodes[node].key, &name)) {
        name = interner_add_text(&gatherer->rows->names, view_label(whole, node));
        map_put(&gatherer->name_of_label, whole->trie.nodes[node].key, name);
    }
    return (uint32_t)name;
}

/* Neighbours that read alike become one link. Returns the set of those that repeat. */
static uint32_t name_links(struct gatherer *gatherer, const struct census_row *row,
                           struct holder_key *key)
{
    uint32_t repeats = 0;
    for (size_t i = 0; i < row->link_count; i++) {
        const struct census_link *link = &row->links[i];
        uint32_t is_typed = link->type != 0;
        uint32_t name =
            is_typed ? name_string(gatherer, link->type) : name_function(gatherer, link->stack);
        uint32_t at = key->link_count;
        bool follows_gap = row->is_cut && i + 1 == row->link_count;
        if (at && !follows_gap && key->links[at - 1] == name &&
            (key->typed >> (at - 1) & 1) == is_typed) {
            repeats |= 1U << (at - 1);
        } else {
            key->links[key->link_count++] = name;
            key->typed |= is_typed << at;
            repeats |= (uint32_t)link->repeats << at;
        }
    }
    return repeats;
}

static void add_row(struct gatherer *gatherer, const struct moment *moment,
                    const struct census_row *row)
{
    struct holder_rows *rows = gatherer->rows;
    struct holder_key key = { .stack = rows->view->stack_of[row->stack], .root = row->root };
    if (key.stack == VIEW_NONE)
        return;
    census_sum_add_row(&rows->by_root[row->root], moment, row);
    if (row->root == HOLDER_UNKNOWN)
        return;
    key.type = gatherer->splits_types ? name_string(gatherer, row->type) : 0;
    key.name = row->root == HOLDER_NONE ? 0 : name_string(gatherer, row->name);
    key.is_cut = row->is_cut && row->link_count;
    uint32_t repeats = name_links(gatherer, row, &key);
    uint32_t id = interner_add(&gatherer->keys, &key, sizeof key);
    rows->items =
        alloc_grow(rows->items, &gatherer->capacity, gatherer->keys.count, sizeof *rows->items);
    struct holder_row *sum = &rows->items[id];
    sum->key = key;
    sum->repeats |= repeats;
    if (row->is_interior && !moment->is_base && !moment->is_opening)
        sum->interior_blocks += row->blocks;
    census_sum_add_row(&sum->sum, moment, row);
    census_sum_add_row(&rows->total, moment, row);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct view *view = ((const struct holder_rows *)context)->view;
    const struct holder_row *a = left;
    const struct holder_row *b = right;
    double first = census_sum_amount(&a->sum, view->weight);
    double second = census_sum_amount(&b->sum, view->weight);
    if (first != second)
        return first > second ? -1 : 1;
    int order =
        backtrace_compare(view, view->stacks[a->key.stack].node, view->stacks[b->key.stack].node);
    return order ? order : memcmp(&a->key, &b->key, sizeof a->key);
}

static struct view *view_everything(const struct view *view, const struct report_request *request)
{
    struct selection selection = request->selection;
    selection.focus = selection.ignore = NULL;
    selection.by = GROUP_BY_NOTHING;
    struct error err;
    /* The same selection has made VIEW, so only memory can be lacking. */
    return alloc_checked(view_create(view->profile, &selection, &(struct view_style){ 0 }, &err));
}

struct holder_rows holder_rows_gather(const struct view *view, const struct report_request *request,
                                      bool for_leaks)
{
    struct holder_rows rows = { .view = view,
                                .moments =
                                    moments_choose(view->profile, request, true, !for_leaks) };
    if (!rows.moments.count)
        return rows;
    struct gatherer gatherer = { .rows = &rows,
                                 .splits_types = !for_leaks,
                                 .whole = view_everything(view, request) };
    interner_add_text(&rows.names, "");
    for (size_t i = 0; i < rows.moments.count; i++) {
        const struct moment *moment = &rows.moments.items[i];
        struct unpacker in = { .at = moment->census->rows.data, .left = moment->census->rows.size };
        while (in.left) {
            struct census_row row;
            census_unpack_row(&in, &row, true);
            add_row(&gatherer, moment, &row);
        }
    }
    for (size_t i = 0; i < gatherer.keys.count; i++) {
        if (census_sum_counts(&rows.items[i].sum))
            rows.items[rows.count++] = rows.items[i];
    }
    if (rows.count)
        qsort_r(rows.items, rows.count, sizeof *rows.items, compare_rows, &rows);
    interner_clear(&gatherer.keys);
    map_clear(&gatherer.name_of_string);
    map_clear(&gatherer.name_of_label);
    view_destroy(gatherer.whole);
    return rows;
}

void holder_rows_clear(struct holder_rows *rows)
{
    interner_clear(&rows->names);
    free(rows->items);
    free(rows->moments.items);
    *rows = (struct holder_rows){ 0 };
}

const char *holder_kind_name(enum holder_kind kind)
{
    static const char *const names[HOLDER_KIND_COUNT] = {
        [HOLDER_UNKNOWN] = "unknown", [HOLDER_GLOBAL] = "global",   [HOLDER_THREAD] = "thread",
        [HOLDER_BLOCK] = "block",     [HOLDER_MAPPING] = "mapping", [HOLDER_NONE] = "none",
    };
    return names[kind];
}

enum holder_kind holder_row_kind(const struct holder_row *row)
{
    return row->key.link_count && row->key.root != HOLDER_NONE ? HOLDER_BLOCK : row->key.root;
}

static const char *root_name(const struct holder_rows *rows, const struct holder_key *key)
{
    if (key->root == HOLDER_NONE)
        return "nothing";
    return key->name ? interner_get(&rows->names, key->name) : "[unknown]";
}

void holder_row_describe(const struct holder_rows *rows, const struct holder_row *row,
                         struct buffer *text)
{
    const struct holder_key *key = &row->key;
    if (key->root != HOLDER_NONE)
        buffer_printf(text, "%s ", holder_kind_name(key->root));
    buffer_printf(text, "%s", root_name(rows, key));
    for (uint32_t i = 0; i < key->link_count; i++)
        buffer_printf(text, "%s" HOLDER_ARROW "%s %s %s",
                      key->is_cut && i + 1 == key->link_count ? HOLDER_ARROW "..." : "",
                      row->repeats >> i & 1 ? "blocks" : "a block",
                      key->typed >> i & 1 ? "of" : "from",
                      interner_get(&rows->names, key->links[i]));
}

json_t *holder_row_json_name(const struct holder_rows *rows, const struct holder_row *row)
{
    if (holder_row_kind(row) != HOLDER_BLOCK)
        return json_string(root_name(rows, &row->key));
    struct buffer text = { 0 };
    holder_row_describe(rows, row, &text);
    json_t *name = json_string(buffer_text(&text));
    buffer_clear(&text);
    return name;
}
