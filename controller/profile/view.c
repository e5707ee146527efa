#include "profile/view.h"

#include "base/text.h"
#include "profile/imported.h"
#include "profile/view_fill.h"

#include <math.h>
#include <stdlib.h>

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

/* An empty view of PROFILE with the settings of MODEL. */
static struct view *create_like(const struct view *model, const struct profile *profile)
{
    struct view *view = alloc_zeroed(1, sizeof *view);
    *view = *model;
    view->profile = profile;
    return view;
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
    struct view model = { .weights = available,
                          .weight = weight,
                          .level = common_level(profile),
                          .has_lines = selection->lines || style->always_lines,
                          .by = selection->by };
    note_formats(&model, profile);
    struct view *view = create_like(&model, profile);
    view->base = profile->base ? create_like(&model, profile->base) : NULL;
    if (view_fill(view, selection, style, err))
        return view;
    view_destroy(view);
    return NULL;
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

char *view_name(const struct profile *profile, uint32_t string)
{
    return text_clean(string ? profile_string(profile, string) : "[unknown]");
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
