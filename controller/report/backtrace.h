/* One of a view's stacks, and what is known of its blocks, as text and as JSON. */
#ifndef REPORT_BACKTRACE_H
#define REPORT_BACKTRACE_H

#include "base/buffer.h"
#include "report/table.h"

/* The frames from NODE up to, but without, STOP. That is TRIE_ROOT for them all; otherwise a
 * marker stands for the rest. */
struct backtrace {
    const struct view *view;
    uint32_t node;
    uint32_t stop;
    uint32_t marked; /* the node to point at in text, or TRIE_ROOT */
};

/* Leaf first. */
void backtrace_print(const struct backtrace *backtrace, FILE *out);

/* Set "stack", whose names have their lines if LINES, and "frames". */
void backtrace_set_json(const struct backtrace *backtrace, bool lines, json_t *object);

/* Orders by the labels from the leaf up. */
int backtrace_compare(const struct view *view, uint32_t first, uint32_t second);

/* Add a phrase such as "327 blocks of 12 to 36 bytes". */
void backtrace_describe_blocks(double blocks, const struct facts *facts, struct buffer *text);

/* Add ", mean age 3.2 s", if any block is live. */
void backtrace_describe_age(const struct facts *facts, struct buffer *text);

/* Set "smallest", "largest" and "mean_age". */
void backtrace_set_facts(const struct facts *facts, json_t *object);

#endif
