/* Adds stacks that have only names and a count to a run, several at a time, for speed. */
#ifndef IMPORT_STACK_BATCH_H
#define IMPORT_STACK_BATCH_H

#include "import/source.h"
#include "profile/profile.h"

struct stack_batch;

/* PROFILE and RUN are borrowed. */
struct stack_batch *stack_batch_create(struct profile *profile, struct run *run);

/* Adds what is still waiting. */
void stack_batch_destroy(struct stack_batch *batch);

/* Give a stack's frames, outermost first, and then its count. They fail at the limits in
 * fields.h. */
bool stack_batch_add_frame(struct stack_batch *batch, struct span name, struct error *err);
bool stack_batch_end_stack(struct stack_batch *batch, double count, struct error *err);

#endif
