/* Labels the live blocks of one local process with their C++ types, a slice of time at a go.
 *
 * A block may have been released, and its memory reused, before the ledger hears of it. So labels
 * are good only once the engine has been stepped after the slice. Times are the session's. */
#ifndef SESSION_TYPIST_H
#define SESSION_TYPIST_H

#include "session/labels.h"
#include "session/ledger.h"

struct typist;

/* All is borrowed. */
struct typist *typist_create(const struct engine_host *host, struct ledger *ledger,
                             struct labels *labels);
void typist_destroy(struct typist *typist);

/* When typist_step() next has work, as far as is known; UINT64_MAX for never. */
uint64_t typist_next(const struct typist *typist);

/* Call it before each step of the engine. Returns whether it has read from the process. */
bool typist_step(struct typist *typist, uint64_t now);

/* Have the next steps read every block again, without a rest, until typist_is_hurried() is false.
 */
void typist_hurry(struct typist *typist);
bool typist_is_hurried(const struct typist *typist);

#endif
