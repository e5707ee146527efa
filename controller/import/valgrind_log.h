/* What one Valgrind log says, in either of its forms, and its way into a profile.
 * A log may repeat itself: it can hold several leak searches, forked processes, and records that
 * were quoted twice. The readers note everything, and valgrind_log_finish() counts each once. */
#ifndef IMPORT_VALGRIND_LOG_H
#define IMPORT_VALGRIND_LOG_H

#include "import/format.h"
#include "profile/leak_kind.h"

#define VALGRIND_MAX_FRAMES 10000
#define VALGRIND_MAX_PROCESSES 100000
#define VALGRIND_MAX_AMOUNT (UINT64_C(1) << 53)

struct call {
    struct frame frame;
    uint64_t key; /* the same wherever the log repeats it */
};

struct loss {
    enum leak_kind kind;
    uint64_t direct; /* bytes */
    uint64_t indirect;
    uint64_t blocks;
    uint64_t number; /* "in loss record NUMBER of OF"; 0 if unknown */
    uint64_t of;
    bool is_delta; /* its search lists only what changed */

    struct call *frames; /* leaf first */
    size_t depth;
    size_t capacity;
    size_t search;
    size_t batch; /* records in a row whose numbers rise */
    bool is_kept;
    bool is_inherited; /* another process of its family answers for it */
};

struct tally {
    uint64_t bytes[LEAK_KIND_COUNT];
    uint64_t blocks[LEAK_KIND_COUNT];
};

struct leak_search {
    bool is_at_exit;
    bool is_delta;
    bool has_summary;
    struct tally summary;
};

struct valgrind_process {
    uint32_t pid;
    uint32_t command;
    bool has_banner;
    bool is_forked;
    bool has_ended;
    bool lists_all_kinds;
    bool takes_frames; /* for its last loss */
    struct loss *losses;
    size_t loss_count;
    size_t loss_capacity;
    struct leak_search *searches; /* at least one */
    size_t search_count;
    size_t search_capacity;
    size_t chosen; /* the search that counts */
};

struct valgrind_log {
    struct import_job *job;
    bool is_xml;
    bool is_cut;
    struct valgrind_process **processes;
    size_t count;
    size_t capacity;
};

/* What was set aside as a repetition. */
struct repeats {
    size_t quoted;
    size_t superseded;
    size_t inherited;
};

/* NULL if there are too many. */
struct valgrind_process *valgrind_log_add_process(struct valgrind_log *log, uint32_t pid);

struct leak_search *valgrind_log_search(struct valgrind_process *process);
struct leak_search *valgrind_log_begin_search(struct valgrind_process *process);

/* Takes LOSS's frames. */
struct loss *valgrind_log_add_loss(struct valgrind_process *process, const struct loss *loss);

/* Text as Valgrind gives it; "" if it is unknown. */
struct valgrind_frame {
    uint64_t address;
    const char *function;
    const char *file;
    uint32_t line;
    const char *object;
};

/* Add the next caller. Fails beyond VALGRIND_MAX_FRAMES. */
bool valgrind_log_add_frame(struct valgrind_log *log, struct loss *loss,
                            const struct valgrind_frame *frame, struct error *err);

/* Choose each process's search, and set the losses' is_kept and is_inherited. */
struct repeats valgrind_log_sift(struct valgrind_log *log);

/* Add the run and its stacks to the job's profile, and warn of all that they leave out. */
void valgrind_log_finish(struct valgrind_log *log, const char *format);

void valgrind_log_clear(struct valgrind_log *log);

#endif
