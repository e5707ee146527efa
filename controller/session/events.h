/* What a session does with its engine's events. Each CONTEXT is a struct subject. */
#ifndef SESSION_EVENTS_H
#define SESSION_EVENTS_H

#include "engine/engine.h"

void events_sample(void *context, const struct sample *sample);
void events_release(void *context, const struct release *release);
void events_unseen_releases(void *context, const struct sieve *sieve);
bool events_has_block(void *context, uint64_t address);
void events_fork(void *context, pid_t child);
void events_warning(void *context, const char *text);
void events_exit(void *context);

#endif
