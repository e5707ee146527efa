/* The table of reports. A report prints a view of a profile, and leaves write errors in the FILE.
 */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "profile/view.h"
#include "profile/window.h"

#include <stdio.h>

enum report_argument {
    REPORT_ARGUMENT_NONE,
    REPORT_ARGUMENT_ROWS, /* [=N] */
    REPORT_ARGUMENT_STEP, /* [=STEP] */
};

struct report_request {
    const struct report *kind;
    bool has_leak_kinds;
    unsigned leak_kinds; /* the set that the importers were to keep */
    size_t rows;         /* 0 for the default */
    uint64_t step;       /* nanoseconds; 0 for a row an interval */
    bool json;
    struct selection selection;
    struct window window;
    /* Has a line for each warning about the inputs, and gains one for each further thing to tell
     * the user. May be NULL. */
    struct buffer *remarks;
};

struct report {
    const char *option; /* without its dashes */
    const char *help;
    void (*print)(const struct view *view, const struct report_request *request, FILE *out);
    void (*escape)(char *label); /* see struct view_style */
    enum report_argument argument;
    size_t default_rows; /* for text; JSON has every row by default */
    bool has_json;
    bool is_binary;    /* so it is not for a terminal */
    bool shows_frames; /* so --weight, --lines and --by apply */
    bool always_lines;
    bool charges;      /* blames a frame, so --wrapper applies */
    bool judges;       /* needs live weights, keeps whole stacks, and says itself why it is empty */
    bool reads_census; /* needs live weights too, and says itself why it is empty */
    bool needs_scan;
    bool needs_timeline;
    bool uses_timeline;  /* if the inputs have one */
    bool keeps_wrappers; /* in its view, although it charges */
};

extern const struct report reports[];
extern const size_t report_count;

/* NULL if there is none. */
const struct report *report_find(const char *option);

/* Whether KIND is only about what is live. */
bool report_is_of_live(const struct report *kind);

/* The view that REQUEST's report is to print. NULL on failure. */
struct view *report_view(const struct report_request *request, const struct profile *profile,
                         struct error *err);

/* How many of AVAILABLE rows to print. */
size_t report_rows(const struct report_request *request, size_t available);

void report_remark(const struct report_request *request, const char *format, ...) PRINTF_LIKE(2, 3);

void report_leaks(const struct view *view, const struct report_request *request, FILE *out);
void report_types(const struct view *view, const struct report_request *request, FILE *out);
void report_holders(const struct view *view, const struct report_request *request, FILE *out);
void report_folded(const struct view *view, const struct report_request *request, FILE *out);
void report_folded_escape(char *label);
void report_top(const struct view *view, const struct report_request *request, FILE *out);
void report_stacks(const struct view *view, const struct report_request *request, FILE *out);
void report_losses(const struct view *view, const struct report_request *request, FILE *out);
void report_summary(const struct view *view, const struct report_request *request, FILE *out);
void report_history(const struct view *view, const struct report_request *request, FILE *out);
void report_html(const struct view *view, const struct report_request *request, FILE *out);

#endif
