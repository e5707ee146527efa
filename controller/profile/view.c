#include "profile/view.h"

#include "base/text.h"
#include "profile/filter.h"

#include <stdlib.h>
#include <string.h>

struct labelled {
    uint32_t label;
    uint8_t marks;
};

struct builder {
    struct view *view;
    const struct selection *selection;
    const struct view_style *style;
    struct filter filter;
    struct labelled *frames;
    struct labelled *groups; /* for each thread */
    uint32_t *path;          /* the labels of one stack, leaf first */
    size_t path_capacity;
};

char *view_name(const struct profile *profile, uint32_t string)
{
    return text_clean(string ? profile_string(profile, string) : "[unknown]");
}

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
    if (frame.file && (builder->selection->lines || builder->style->always_lines)) {
        char *name = text;
        text = with_line(profile, &frame, name);
        free(name);
        marks |= builder->selection->lines ? filter_marks(&builder->filter, text) : 0;
    }
    return (struct labelled){ add_label(builder, text, id), marks };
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
    return (struct labelled){ add_label(builder, text, VIEW_NONE), marks };
}

static void label_everything(struct builder *builder)
{
    const struct profile *profile = builder->view->profile;
    for (uint32_t i = 0; builder->view->by && i < profile->threads.count; i++)
        builder->groups[i] = label_group(builder, i);
    for (uint32_t i = 0; i < profile->frames.count; i++)
        builder->frames[i] = label_frame(builder, i);
}

/* The view's node for STACK; VIEW_NONE if the filter drops it. */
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
        if (node != VIEW_NONE)
            places[count++] = (uint64_t)node << 32 | i;
    }
    qsort(places, count, sizeof *places, compare_places);
    for (size_t i = 0; i < count; i++) {
        uint32_t node = (uint32_t)(places[i] >> 32);
        uint32_t stack = (uint32_t)places[i];
        if (!i || node != places[i - 1] >> 32)
            view->stacks[view->stack_count++].node = node;
        view->stack_of[stack] = (uint32_t)view->stack_count - 1;
        weights_add(&view->stacks[view->stack_count - 1].total, &profile->stacks[stack].total);
        weights_add(&view->total, &profile->stacks[stack].total);
    }
    free(places);
}

static void build(struct builder *builder)
{
    struct view *view = builder->view;
    const struct profile *profile = view->profile;
    view->frame_of_label =
        alloc_zeroed(profile->frames.count + profile->threads.count, sizeof *view->frame_of_label);
    view->stacks = alloc_zeroed(profile->stack_count, sizeof *view->stacks);
    view->stack_of = alloc_zeroed(profile->stack_count, sizeof *view->stack_of);
    builder->frames = alloc_zeroed(profile->frames.count, sizeof *builder->frames);
    builder->groups = alloc_zeroed(profile->threads.count, sizeof *builder->groups);

    label_everything(builder);
    view->shares_trie = !view->by && view->labels.count == profile->frames.count;
    if (view->shares_trie)
        view->trie = profile->trie;
    add_stacks(builder);

    free(builder->frames);
    free(builder->groups);
    free(builder->path);
}

static void refuse_weight(const struct profile *profile, enum weight weight, struct error *err)
{
    struct buffer names = { 0 };
    for (enum weight each = 0; each < WEIGHT_COUNT; each++) {
        if (profile_weights(profile) & WEIGHT_BIT(each))
            buffer_printf(&names, "%s%s", names.size ? " or " : "", weight_name(each));
    }
    if (names.size)
        error_set(err, "%s measure %s; use --weight %s",
                  profile->run_count == 1 ? "the recording does not" : "not all the recordings",
                  weight_name(weight), names.data);
    else
        error_set(err, "the inputs have no weight in common, so they cannot be summed");
    buffer_clear(&names);
}

struct view *view_create(const struct profile *profile, const struct selection *selection,
                         const struct view_style *style, struct error *err)
{
    unsigned available = profile_weights(profile);
    enum weight weight = selection->has_weight ? selection->weight : weight_default(available);
    if (!(available & WEIGHT_BIT(weight))) {
        refuse_weight(profile, weight, err);
        return NULL;
    }
    struct builder builder = { .selection = selection, .style = style };
    if (!filter_compile(&builder.filter, selection->focus, selection->ignore, err))
        return NULL;
    builder.view = alloc_zeroed(1, sizeof *builder.view);
    *builder.view = (struct view){ .profile = profile, .weight = weight, .by = selection->by };
    build(&builder);
    filter_clear(&builder.filter);
    return builder.view;
}

void view_destroy(struct view *view)
{
    if (!view)
        return;
    interner_clear(&view->labels);
    free(view->frame_of_label);
    if (!view->shares_trie)
        trie_clear(&view->trie);
    free(view->stacks);
    free(view->stack_of);
    free(view);
}

const char *view_label(const struct view *view, uint32_t node)
{
    return interner_get(&view->labels, view->trie.nodes[node].key);
}

uint32_t view_culprit(const struct view *view, uint32_t node)
{
    const struct trie_node *nodes = view->trie.nodes;
    while (nodes[node].parent != TRIE_ROOT) {
        node = nodes[node].parent;
        if (!view->by)
            break;
    }
    return nodes[node].key;
}
