/* An engine counts hits in the target and reports sampled ones. It knows nothing of names,
 * recordings or reports. */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "engine/callstack.h"
#include "engine/probes.h"
#include "target/launch.h"
#include "target/process.h"

struct sample {
    size_t site;
    const struct callstack *stack;
    pid_t thread;            /* 0 if unknown */
    const char *thread_name; /* NULL if /proc knows it */
    bool is_held;            /* the thread is waiting, so /proc shows it as it was at the hit */
    uint64_t mean;           /* the gap under which it was drawn, in hits or in bytes */

    /* Of a block or mapping. With a size, WORD is the uniform draw, for the exact cut. */
    uint64_t address, size, word;
    uint64_t ticket; /* of the release that the same call tried */
};

/* Says which of the blocks and mappings that were reported are still there. */
struct sieve {
    bool (*has_block)(void *context, uint64_t address);
    bool (*has_mapping)(void *context, uint64_t address);
    void *context;
};

#define THREAD_WORDS 64

/* What a thread had in its registers at one moment. */
struct thread_state {
    pid_t thread;
    uint64_t stack_pointer;
    uint64_t words[THREAD_WORDS]; /* all that could be pointers, the thread pointer included */
    size_t word_count;
};

/* Called while every thread of the target is stopped, so it must be brief. By the time that
 * visit_threads() succeeds, all that the threads had published before the stop is delivered. */
typedef void thread_visitor(void *context, const struct thread_state *threads, size_t count);

/* What an engine is lent. All of it outlives the engine, and passes from one engine to the next. */
struct engine_host {
    const struct engine_config *config;
    uint64_t seed;
    struct process *process;
    struct launch *launch; /* NULL if attached */
    bool is_child;         /* of a process that is followed */
    struct gdb **idle_gdb; /* a detached gdb that the gates of a session take in turns */
    struct space *space;
    struct probes *probes;
    int cancel_fd; /* readable once the user wants to stop */

    void *context;
    void (*on_sample)(void *context, const struct sample *sample);
    void (*on_release)(void *context, const struct release *release);
    void (*on_unseen_releases)(void *context, const struct sieve *sieve); /* NULL after exec */
    bool (*has_block)(void *context, uint64_t address);
    void (*on_fork)(void *context, pid_t child); /* it waits for gate_release_child() */
    void (*on_warning)(void *context, const char *text);

    /* A launched command or its child has reached _exit, and waits until this returns. It may call
     * visit_threads(). Under --scan-holders its other threads wait too, for any time. Only called
     * if blocks are followed; NULL in an attached run. */
    void (*on_exit)(void *context);
    void (*log)(const char *direction, const char *line); /* NULL unless -v */

    /* Kept by the engine, along with each site's hits. */
    uint64_t lost;
    uint64_t lost_releases;
    uint64_t overflowed;   /* lost samples, for which the table of live blocks had no room */
    uint64_t own_bytes;    /* of the target's resident memory */
    uint64_t trapped_time; /* for which some thread of the target waited for gdb */
};

enum engine_state {
    ENGINE_STARTING, /* a launched command has not yet loaded its libraries */
    ENGINE_SAMPLING,
    ENGINE_TARGET_ENDED,
    ENGINE_UNSUITABLE, /* another engine might do it; the error says why this one cannot */
    ENGINE_FAILED,
};

struct engine;

struct engine_ops {
    const char *name;
    struct engine *(*create)(struct engine_host *host);

    /* Put the probes in place and let the target run. Call stop() whatever this returns. */
    enum engine_state (*start)(struct engine *engine, struct error *err);

    /* Call step() when *FD is readable (it may be -1), or at the returned time at the latest. */
    uint64_t (*next)(const struct engine *engine, int *fd);
    enum engine_state (*step)(struct engine *engine, struct error *err);

    /* Bring the host's counters up to date. */
    void (*count)(struct engine *engine);

    /* Take the probes out, deliver the last samples and counts, and leave the target running. */
    bool (*stop)(struct engine *engine, struct error *err);
    void (*destroy)(struct engine *engine);

    /* Stop every thread for a moment, while sampling. NULL if the engine cannot. */
    bool (*visit_threads)(struct engine *engine, thread_visitor *visit, void *context,
                          struct error *err);
};

/* The first member of each engine's own state. */
struct engine {
    const struct engine_ops *ops;
    struct engine_host *host;
};

extern const struct engine_ops breakpoint_engine;
extern const struct engine_ops gate_engine;
extern const struct engine_ops remote_engine;

/* Let a child go on that its parent's gate holds back. Returns whether it was being held. */
bool gate_release_child(pid_t pid);

/* Fail if a living bpsample has a gate in the process. */
bool gate_check_vacant(const struct process *process, struct error *err);

/* Call FOUND for each writable range of the process that a gate uses, of this run or an earlier. */
void gate_list_memory(const struct process *process,
                      void (*found)(void *context, uint64_t start, uint64_t end), void *context);

/* Take out the jumps of a gate that a killed bpsample or a fork has left. A breakpoint in the
 * middle of one would crash the target. */
bool gate_sweep(struct engine_host *host, struct error *err);

/* Look at the process's modules again and place the probes in them. */
bool engine_refresh(struct engine_host *host, struct error *err);

/* Whether the host is to hear of the target's exit. */
bool engine_watches_exit(const struct engine_host *host);

/* The C library's own function NAME, not a wrapper's: its module, or NULL, and its *OFFSET. */
const struct loaded_module *engine_find_in_libc(const struct engine_host *host, const char *name,
                                                uint64_t *offset);

/* Start a gdb for the host's target; NULL on failure. */
struct gdb *engine_start_gdb(const struct engine_host *host, struct error *err);

void engine_warn(const struct engine_host *host, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
