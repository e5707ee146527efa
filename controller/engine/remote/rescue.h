/* If gdb dies, its breakpoints stay in the stub, and the next hit stops or kills the target. So the
 * relay reads along, and can then take them out and detach in the stub's own protocol. */
#ifndef ENGINE_REMOTE_RESCUE_H
#define ENGINE_REMOTE_RESCUE_H

#include "base/buffer.h"
#include "base/map.h"

/* Zero it. */
struct rescue {
    struct map breakpoints; /* from the address to the kind */
    uint64_t process;       /* 0 if the stub does not number them */
    bool is_in_child;
    bool awaits_reply;
    bool is_over; /* gdb has detached, or the process has ended */
};

/* gdb writes each packet in one go, so TEXT holds whole ones. It is followed by a NUL. */
void rescue_note_request(struct rescue *rescue, const char *text, size_t size);
void rescue_note_reply(struct rescue *rescue, const char *text, size_t size);

/* In all-stop mode this waits for the target's next stop. */
void rescue_target(struct rescue *rescue, int link);

#endif
