/* A profile as a report shows it: stacks filtered, frames turned into clean labels, and stacks that
 * then read alike merged. */
#ifndef PROFILE_VIEW_H
#define PROFILE_VIEW_H

#include "profile/leak_kind.h"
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
    const char **wrappers; /* patterns, beside those that are built in */
    size_t wrapper_count;
};

/* What the report needs of its labels. */
struct view_style {
    bool always_lines;
    bool drops_wrappers;         /* a stack ends at the frame that is charged */
    void (*escape)(char *label); /* rewrites a clean label in place, never longer; or NULL */
};

struct view_stack {
    uint32_t node;
    uint32_t charged; /* the node that answers for it: the caller of the leaf and of any wrappers */
    struct weights total;
};

struct view {
    const struct profile *profile; /* borrowed */
    struct view *base; /* of the profile's base, with the same labels, nodes and stacks; or NULL */
    unsigned weights;  /* the set that every run measured, with the base's */
    enum weight weight;
    enum weight level;   /* what peaks and margins are of; WEIGHT_COUNT if the runs differ in it */
    bool is_imported;    /* some run is, so the facts are empty, and there are no margins */
    bool has_leak_kinds; /* some run has */
    bool charges_leaf;   /* some run does, and so all are read that way */
    bool has_lines;
    enum grouping by; /* if by something, each stack's first label is its group */
    struct interner labels;
    uint32_t *frame_of_label;  /* one of the frames with each label; VIEW_NONE for a group */
    struct trie trie;          /* of labels */
    bool shares_trie;          /* with the profile, because each frame's id is also its label's */
    struct view_stack *stacks; /* in the order of their nodes */
    size_t stack_count;
    uint32_t *stack_of; /* for each of the profile's stacks; VIEW_NONE if it was left out */
    struct weights total;
    struct facts *facts; /* for each of the view's stacks; NULL unless blocks were followed */
    struct facts total_facts;
};

/* NULL if a pattern is bad, or the profile lacks the weight. */
struct view *view_create(const struct profile *profile, const struct selection *selection,
                         const struct view_style *style, struct error *err);
void view_destroy(struct view *view);

/* One of the profile's strings, cleaned, or "[unknown]" if it is empty. The caller frees it. */
char *view_name(const struct profile *profile, uint32_t string);

/* The label of NODE's own frame. */
const char *view_label(const struct view *view, uint32_t node);

bool view_is_group(const struct view *view, uint32_t node);

/* One of the frames with NODE's label; zeroed for a group. */
struct frame view_frame(const struct view *view, uint32_t node);

/* The id of the label that answers for STACK: its group if there is one, or else the one charged.
 */
uint32_t view_culprit(const struct view *view, const struct view_stack *stack);

/* Of the stack that NODE is in; LEAK_KIND_COUNT if it has none. */
enum leak_kind view_leak_kind(const struct view *view, uint32_t node);

/* A weight of the stack with this index, less the base's. */
double view_amount(const struct view *view, size_t stack, enum weight weight);

/* What percentages are of: the total weight, or the base's if there is one. */
double view_whole(const struct view *view);

/* The weight that counts the blocks behind the view's own: the live ones, or all. */
enum weight view_block_weight(const struct view *view);

/* As facts_margin(). */
double view_margin(const struct view *view, const struct facts *facts, const struct weights *total,
                   enum weight weight);

#endif
