/* Undoes what mail and tickets do to a log. A zeroed struct mail is empty. */
#ifndef IMPORT_VALGRIND_MAIL_H
#define IMPORT_VALGRIND_MAIL_H

#include "import/valgrind_scan.h"

struct mail {
    struct buffer text; /* the lines without their quotation marks, each with its LF */
    struct buffer scratch[2];
    bool is_quoted_printable;
    bool has_marker;
    size_t last_length; /* of the line before, as it came */
    size_t breaks;      /* that are followed by neither a marker nor a blank line */
    size_t width;       /* of the longest line before one of those */
    size_t full_lines;  /* how many were that long */
    size_t depth;       /* of the quotation that the log is in */
};

/* HEAD is the start of the input, and tells how it is encoded. */
void mail_begin(struct mail *mail, struct span head);
void mail_add_line(struct mail *mail, struct span line);

/* At the start of the text. */
struct cursor mail_cursor(const struct mail *mail);

/* Set OUT to the text from START to END as the one line that it was. */
void mail_unwrap(const struct cursor *start, const char *end, struct buffer *out);

void mail_clear(struct mail *mail);

#endif
