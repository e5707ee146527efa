/* Surviving a mapped file that someone shrinks. */
#ifndef BASE_SIGBUS_H
#define BASE_SIGBUS_H

#include <stdbool.h>
#include <stddef.h>

/* From now on, a page beyond the end of its file turns into private zeros when it is touched. */
void sigbus_survive(void);

/* Whether that has lately happened to a page in this range. For any thread. */
bool sigbus_has_struck(const void *start, size_t size);

/* Call before the range is unmapped, since another mapping may take its place. */
void sigbus_forget(const void *start, size_t size);

#endif
