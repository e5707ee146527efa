#include "profile/view.h"

#include "base/text.h"
#include "profile/filter.h"
#include "profile/imported.h"
#include "profile/wrappers.h"

#include <inttypes.h>
#include <math.h>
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
    struct wrappers wrappers; /* empty if none are looked for */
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
            !(is_probe || (builder->wrappers.count && is_wrapper(builder, nodes[node].key))))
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
    return builder->style->drops_wrappers && builder->wrappers.count;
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

static void build(struct builder *builder)
{
    struct view *view = builder->view;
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
    free(builder->path);
    builder->path = NULL;
    builder->path_capacity = 0;
}

static unsigned common_weights(const struct profile *profile)
{
    return profile_weights(profile) &
           (profile->base ? profile_weights(profile->base) : WEIGHTS_ALL);
}

static bool any_has_sizes(const struct profile *profile)
{
    for (size_t i = 0; profile && i < profile->run_count; i++) {
        if (profile->runs[i].weights & WEIGHT_BIT(WEIGHT_LIVE_BYTES))
            return true;
    }
    return false;
}

static enum weight common_level(const struct profile *profile)
{
    enum weight level = weight_level(common_weights(profile));
    bool is_mixed =
        level == WEIGHT_LIVE_BLOCKS && (any_has_sizes(profile) || any_has_sizes(profile->base));
    return is_mixed ? WEIGHT_COUNT : level;
}

static void note_formats(struct view *model, const struct profile *profile)
{
    model->is_imported = imported_find(profile);
    for (; profile; profile = profile->base) {
        for (size_t i = 0; i < profile->run_count; i++) {
            model->has_leak_kinds = model->has_leak_kinds || profile->runs[i].has_leak_kinds;
            model->charges_leaf = model->charges_leaf || profile->runs[i].charges_leaf;
        }
    }
}

/* A view of PROFILE with the settings of MODEL. */
static struct view *build_like(struct builder *builder, const struct view *model,
                               const struct profile *profile)
{
    builder->view = alloc_zeroed(1, sizeof *builder->view);
    *builder->view = *model;
    builder->view->profile = profile;
    build(builder);
    return builder->view;
}

static void refuse_weight(const struct profile *profile, enum weight weight, struct error *err)
{
    struct buffer names = { 0 };
    for (enum weight each = 0; each < WEIGHT_COUNT; each++) {
        if (common_weights(profile) & WEIGHT_BIT(each))
            buffer_printf(&names, "%s%s", names.size ? " or " : "", weight_name(each));
    }
    const struct run *imported = imported_find(profile);
    if (names.size && imported && !(imported->weights & WEIGHT_BIT(weight)))
        error_set(err, "%.500s does not measure %s, which the %s format lacks; use --weight %s",
                  profile_string(profile, imported->source), weight_name(weight),
                  profile_string(profile, imported->format), names.data);
    else if (names.size)
        error_set(err, "%s measure %s; use --weight %s",
                  profile->run_count == 1 && !profile->base ? "the recording does not"
                                                            : "not all the recordings",
                  weight_name(weight), names.data);
    else
        error_set(err, "the inputs have no weight in common, so they cannot be summed");
    buffer_clear(&names);
}

struct view *view_create(const struct profile *profile, const struct selection *selection,
                         const struct view_style *style, struct error *err)
{
    unsigned available = common_weights(profile);
    enum weight weight = selection->has_weight ? selection->weight : weight_default(available);
    if (!(available & WEIGHT_BIT(weight))) {
        refuse_weight(profile, weight, err);
        return NULL;
    }
    struct builder builder = { .selection = selection, .style = style };
    if (!filter_compile(&builder.filter, selection->focus, selection->ignore, err))
        return NULL;
    bool has_wrappers = available & WEIGHTS_LIVE || selection->wrapper_count;
    struct view *view = NULL;
    if (!has_wrappers ||
        wrappers_compile(&builder.wrappers, selection->wrappers, selection->wrapper_count, err)) {
        struct view model = { .weights = available,
                              .weight = weight,
                              .level = common_level(profile),
                              .has_lines = selection->lines || style->always_lines,
                              .by = selection->by };
        note_formats(&model, profile);
        view = build_like(&builder, &model, profile);
        view->base = profile->base ? build_like(&builder, &model, profile->base) : NULL;
    }
    wrappers_clear(&builder.wrappers);
    filter_clear(&builder.filter);
    return view;
}

static void destroy_one(struct view *view)
{
    free(view->facts);
    interner_clear(&view->labels);
    free(view->frame_of_label);
    if (!view->shares_trie)
        trie_clear(&view->trie);
    free(view->stacks);
    free(view->stack_of);
    free(view);
}

void view_destroy(struct view *view)
{
    if (view && view->base)
        destroy_one(view->base);
    if (view)
        destroy_one(view);
}

const char *view_label(const struct view *view, uint32_t node)
{
    return interner_get(&view->labels, view->trie.nodes[node].key);
}

bool view_is_group(const struct view *view, uint32_t node)
{
    return view->by && view->trie.nodes[node].parent == TRIE_ROOT;
}

struct frame view_frame(const struct view *view, uint32_t node)
{
    uint32_t frame = view->frame_of_label[view->trie.nodes[node].key];
    if (view_is_group(view, node) || frame == VIEW_NONE)
        return (struct frame){ 0 };
    return profile_frame(view->profile, frame);
}

uint32_t view_culprit(const struct view *view, const struct view_stack *stack)
{
    uint32_t node = stack->charged;
    while (view->by && !view_is_group(view, node))
        node = view->trie.nodes[node].parent;
    return view->trie.nodes[node].key;
}

enum leak_kind view_leak_kind(const struct view *view, uint32_t node)
{
    if (!view->has_leak_kinds)
        return LEAK_KIND_COUNT;
    const struct trie_node *nodes = view->trie.nodes;
    while (nodes[node].parent != TRIE_ROOT && !view_is_group(view, nodes[node].parent))
        node = nodes[node].parent;
    return leak_kind_of_frame(view_label(view, node));
}

double view_amount(const struct view *view, size_t stack, enum weight weight)
{
    return view->stacks[stack].total.of[weight] -
           (view->base ? view->base->stacks[stack].total.of[weight] : 0);
}

double view_whole(const struct view *view)
{
    return (view->base ? view->base : view)->total.of[view->weight];
}

enum weight view_block_weight(const struct view *view)
{
    return WEIGHT_BIT(view->weight) & WEIGHTS_LIVE ? WEIGHT_LIVE_BLOCKS : WEIGHT_CALLS;
}

double view_margin(const struct view *view, const struct facts *facts, const struct weights *total,
                   enum weight weight)
{
    return view->level == WEIGHT_COUNT || view->is_imported
               ? NAN
               : facts_margin(facts, total, view->level, weight);
}
