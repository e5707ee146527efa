/* How a view gets its labels and stacks. For view.c only. */
#ifndef PROFILE_VIEW_FILL_H
#define PROFILE_VIEW_FILL_H

#include "profile/view.h"

/* VIEW and its base have their profiles and settings, and nothing else. Fails if a pattern is bad.
 */
bool view_fill(struct view *view, const struct selection *selection, const struct view_style *style,
               struct error *err);

#endif
