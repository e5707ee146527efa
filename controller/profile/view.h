/* A profile as a report shows it: stacks filtered, frames turned into clean labels, and stacks that
 * then read alike merged. */
#ifndef PROFILE_VIEW_H
#define PROFILE_VIEW_H

#include "profile/profile.h"

#define VIEW_NONE UINT32_MAX

enum grouping {
    GROUP_BY_NOTHING,
    GROUP_BY_THREAD,
    GROUP_BY_PROCESS,
};

/* What the user chose to see. A zeroed one is everything, by the default weight. */
struct selection {
    bool has_weight;
    enum weight weight;
    const char *focus; /* POSIX extended, or NULL */
    const char *ignore;
    bool lines;
    enum grouping by;
};

/* What the report needs of its labels. */
struct view_style {
    bool always_lines;
    void (*escape)(char *label); /* rewrites a clean label in place, never longer; or NULL */
};

struct view_stack {
    uint32_t node;
    struct weights total;
};

struct view {
    const struct profile *profile; /* borrowed */
    enum weight weight;
    enum grouping by; /* if by something, each stack's first label is its group */
    struct interner labels;
    uint32_t *frame_of_label;  /* one of the frames with each label; VIEW_NONE for a group */
    struct trie trie;          /* of labels */
    bool shares_trie;          /* with the profile, because each frame's id is also its label's */
    struct view_stack *stacks; /* in the order of their nodes */
    size_t stack_count;
    uint32_t *stack_of; /* for each of the profile's stacks; VIEW_NONE if it was left out */
    struct weights total;
};

/* NULL if a pattern is bad, or the profile lacks the weight. */
struct view *view_create(const struct profile *profile, const struct selection *selection,
                         const struct view_style *style, struct error *err);
void view_destroy(struct view *view);

/* One of the profile's strings, cleaned, or "[unknown]" if it is empty. The caller frees it. */
char *view_name(const struct profile *profile, uint32_t string);

/* The label of NODE's own frame. */
const char *view_label(const struct view *view, uint32_t node);

/* The id of the label that answers for the stack at NODE: its group if there is one, and otherwise
 * the caller of its leaf, or the leaf if nothing calls it. */
uint32_t view_culprit(const struct view *view, uint32_t node);

#endif
