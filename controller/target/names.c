#include "target/names.h"

#include "base/alloc.h"
#include "base/clock.h"

#define SHELF_LIFE (100 * MILLISECOND)

static const char *look_up(struct thread_name *name, pid_t pid, pid_t thread, bool is_fresh)
{
    if (name->thread != thread || !name->read_at)
        *name = (struct thread_name){ .thread = thread, .text = "[unknown]" };
    uint64_t now = clock_now();
    if (is_fresh || now - name->read_at > SHELF_LIFE) {
        status_thread_name(pid, thread, name->text);
        name->read_at = now;
    }
    return name->text;
}

const char *thread_names_get(struct thread_names *names, pid_t thread, bool is_fresh)
{
    return look_up(&names->threads[(size_t)thread % COUNT_OF(names->threads)], names->pid, thread,
                   is_fresh);
}

const char *thread_names_process(struct thread_names *names, bool is_fresh)
{
    return look_up(&names->process, names->pid, names->pid, is_fresh);
}
