#include "profile/view_fill.h"

#include "base/text.h"
#include "profile/filter.h"
#include "profile/wrappers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct labelled {
    uint32_t label;
    uint8_t marks;
    enum {
        UNTRIED,
        WRAPPER,
        CULPRIT,
        KIND, /* of a leak, which is no function and is never charged */
    } role;
};

struct builder {
    struct view *view;
    const struct selection *selection;
    const struct view_style *style;
    struct filter filter;
    struct wrappers wrappers;
    bool seeks_wrappers;
    struct labelled *frames;
    struct labelled *groups; /* for each thread */
    uint32_t *path;          /* the labels of one stack, leaf first */
    size_t path_capacity;
};

/* Takes TEXT, which is clean. */
static uint32_t add_label(struct builder *builder, char *text, uint32_t frame)
{
    struct view *view = builder->view;
    if (builder->style->escape)
        builder->style->escape(text);
    uint32_t label = interner_add_text(&view->labels, text);
    view->frame_of_label[label] = frame;
    free(text);
    return label;
}

static char *with_line(const struct profile *profile, const struct frame *frame, const char *name)
{
    char *file = text_clean(basename(profile_string(profile, frame->file)));
    char *text = frame->line ? alloc_printf("%s (%s:%u)", name, file, frame->line)
                             : alloc_printf("%s (%s)", name, file);
    free(file);
    return text;
}

static struct labelled label_frame(struct builder *builder, uint32_t id)
{
    const struct profile *profile = builder->view->profile;
    struct frame frame = profile_frame(profile, id);
    char *text = view_name(profile, frame.name);
    uint8_t marks = filter_marks(&builder->filter, text);
    if (frame.file && builder->view->has_lines) {
        char *name = text;
        text = with_line(profile, &frame, name);
        free(name);
        marks |= builder->selection->lines ? filter_marks(&builder->filter, text) : 0;
    } else if (builder->view->has_leak_kinds && builder->view->has_lines && frame.address &&
               *text == '[') {
        /* Valgrind found no name, so only the address tells this call from the module's others. */
        char *name = text;
        text = alloc_printf("%s (0x%" PRIX64 ")", name, frame.address);
        free(name);
    }
    bool is_kind = builder->view->has_leak_kinds && leak_kind_of_frame(text) != LEAK_KIND_COUNT;
    return (struct labelled){ add_label(builder, text, id), marks, is_kind ? KIND : UNTRIED };
}

static struct labelled label_group(struct builder *builder, uint32_t id)
{
    const struct profile *profile = builder->view->profile;
    struct thread thread = profile_thread(profile, id);
    char *text = NULL;
    if (builder->view->by == GROUP_BY_THREAD) {
        text = view_name(profile, thread.name);
    } else {
        char *name = view_name(profile, thread.process_name);
        text = alloc_printf("%s-%u", name, thread.pid);
        free(name);
    }
    uint8_t marks = filter_marks(&builder->filter, text);
    return (struct labelled){ add_label(builder, text, VIEW_NONE), marks, CULPRIT };
}

static void label_everything(struct builder *builder)
{
    const struct profile *profile = builder->view->profile;
    for (uint32_t i = 0; builder->view->by && i < profile->threads.count; i++)
        builder->groups[i] = label_group(builder, i);
    for (uint32_t i = 0; i < profile->frames.count; i++)
        builder->frames[i] = label_frame(builder, i);
}

static bool is_wrapper(struct builder *builder, uint32_t id)
{
    const struct profile *profile = builder->view->profile;
    struct labelled *frame = &builder->frames[id];
    if (frame->role == UNTRIED) {
        struct frame own = profile_frame(profile, id);
        char *name = view_name(profile, own.name);
        bool is_library = builder->view->has_leak_kinds && own.is_inlined &&
                          wrappers_match_file(profile_string(profile, own.file));
        frame->role = is_library || wrappers_match(&builder->wrappers, name) ? WRAPPER : CULPRIT;
        free(name);
    }
    return frame->role == WRAPPER;
}

/* How many frames lie below the one that is charged. The outermost is charged if no other is. */
static size_t count_uncharged(struct builder *builder, const struct stack *stack)
{
    const struct trie_node *nodes = builder->view->profile->trie.nodes;
    size_t count = 0;
    for (uint32_t node = stack->node; nodes[node].parent != TRIE_ROOT; node = nodes[node].parent) {
        bool is_probe = !count && !builder->view->charges_leaf;
        if (builder->frames[nodes[nodes[node].parent].key].role == KIND ||
            !(is_probe || (builder->seeks_wrappers && is_wrapper(builder, nodes[node].key))))
            break;
        count++;
    }
    return count;
}

static uint32_t climb(const struct view *view, uint32_t node, size_t steps)
{
    for (; steps; steps--)
        node = view->trie.nodes[node].parent;
    return node;
}

static bool drops_wrappers(const struct builder *builder)
{
    return builder->style->drops_wrappers && builder->seeks_wrappers;
}

/* The view's node for all of STACK; VIEW_NONE if the filter drops it. */
static uint32_t place_stack(struct builder *builder, const struct stack *stack)
{
    struct view *view = builder->view;
    if (view->shares_trie && !builder->selection->focus && !builder->selection->ignore)
        return stack->node;
    const struct trie_node *nodes = view->profile->trie.nodes;
    const struct labelled *group = &builder->groups[stack->thread];
    uint8_t marks = group->marks;
    size_t depth = 0;
    for (uint32_t node = stack->node; node != TRIE_ROOT; node = nodes[node].parent) {
        if (depth == builder->path_capacity)
            builder->path = alloc_grow(builder->path, &builder->path_capacity, depth + 1,
                                       sizeof *builder->path);
        builder->path[depth++] = builder->frames[nodes[node].key].label;
        marks |= builder->frames[nodes[node].key].marks;
    }
    if (!filter_keeps(&builder->filter, marks))
        return VIEW_NONE;
    if (view->shares_trie)
        return stack->node;
    uint32_t node = view->by ? trie_child(&view->trie, TRIE_ROOT, group->label) : TRIE_ROOT;
    while (depth)
        node = trie_child(&view->trie, node, builder->path[--depth]);
    return node;
}

static int compare_places(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Stacks that share a node are merged by sorting, which beats hashing since they come nearly in
 * order. */
static void add_stacks(struct builder *builder)
{
    struct view *view = builder->view;
    const struct profile *profile = view->profile;
    uint64_t *places = alloc_zeroed(profile->stack_count, sizeof *places);
    size_t count = 0;
    for (size_t i = 0; i < profile->stack_count; i++) {
        uint32_t node = place_stack(builder, &profile->stacks[i]);
        view->stack_of[i] = VIEW_NONE;
        if (node != VIEW_NONE && drops_wrappers(builder))
            node = climb(view, node, count_uncharged(builder, &profile->stacks[i]));
        if (node != VIEW_NONE)
            places[count++] = (uint64_t)node << 32 | i;
    }
    qsort(places, count, sizeof *places, compare_places);
    for (size_t i = 0; i < count; i++) {
        uint32_t node = (uint32_t)(places[i] >> 32);
        uint32_t stack = (uint32_t)places[i];
        if (!i || node != places[i - 1] >> 32) {
            size_t below =
                drops_wrappers(builder) ? 0 : count_uncharged(builder, &profile->stacks[stack]);
            view->stacks[view->stack_count++] =
                (struct view_stack){ .node = node, .charged = climb(view, node, below) };
        }
        if (view->facts && !view->is_imported && stack < profile->fact_capacity) {
            facts_add(&view->facts[view->stack_count - 1], &profile->facts[stack]);
            facts_add(&view->total_facts, &profile->facts[stack]);
        }
        view->stack_of[stack] = (uint32_t)view->stack_count - 1;
        weights_add(&view->stacks[view->stack_count - 1].total, &profile->stacks[stack].total);
        weights_add(&view->total, &profile->stacks[stack].total);
    }
    free(places);
}

static void fill(struct builder *builder, struct view *view)
{
    builder->view = view;
    const struct profile *profile = view->profile;
    view->frame_of_label =
        alloc_zeroed(profile->frames.count + profile->threads.count, sizeof *view->frame_of_label);
    view->stacks = alloc_zeroed(profile->stack_count, sizeof *view->stacks);
    view->stack_of = alloc_zeroed(profile->stack_count, sizeof *view->stack_of);
    if (view->weights & WEIGHTS_LIVE)
        view->facts = alloc_zeroed(profile->stack_count, sizeof *view->facts);
    builder->frames = alloc_zeroed(profile->frames.count, sizeof *builder->frames);
    builder->groups = alloc_zeroed(profile->threads.count, sizeof *builder->groups);

    label_everything(builder);
    view->shares_trie = !view->by && view->labels.count == profile->frames.count;
    if (view->shares_trie)
        view->trie = profile->trie;
    add_stacks(builder);

    free(builder->frames);
    free(builder->groups);
}

bool view_fill(struct view *view, const struct selection *selection, const struct view_style *style,
               struct error *err)
{
    struct builder builder = {
        .selection = selection,
        .style = style,
        .seeks_wrappers = view->weights & WEIGHTS_LIVE || selection->wrapper_count,
    };
    if (!filter_compile(&builder.filter, selection->focus, selection->ignore, err))
        return false;
    bool ok =
        wrappers_compile(&builder.wrappers, selection->wrappers, selection->wrapper_count, err);
    for (; ok && view; view = view->base)
        fill(&builder, view);
    free(builder.path);
    wrappers_clear(&builder.wrappers);
    filter_clear(&builder.filter);
    return ok;
}
