/* The phrases of Valgrind's text, read across the line breaks and quotation marks that mail adds.
 * Each function that returns bool moves the cursor only if it succeeds. */
#ifndef IMPORT_VALGRIND_SCAN_H
#define IMPORT_VALGRIND_SCAN_H

#include "import/valgrind_log.h"

struct cursor {
    const char *at;   /* in text that ends with a NUL */
    bool cuts_words;  /* a line may break within a word */
    const char *text; /* its start, and the length of its longest line; for mail_unwrap() */
    size_t width;
};

/* White space and quotation marks. */
void scan_gap(struct cursor *cursor);

/* WORDS, with any gaps before or within them. */
bool scan_words(struct cursor *cursor, const char *words);

/* "==PID==", with or without a time stamp, right at the cursor. */
bool scan_marker(struct cursor *cursor, uint32_t *pid);

/* "at 0x1234:" or "by 0x1234:", right at the cursor. */
bool scan_address(struct cursor *cursor, uint64_t *address);

/* "1,024 bytes in 2 blocks", with or without deltas; sets those members of LOSS. */
bool scan_amounts(struct cursor *cursor, struct loss *loss);

/* "definitely lost" and the like. */
bool scan_kind(struct cursor *cursor, enum leak_kind *kind);

/* "definitely lost in loss record 1 of 2". */
bool scan_heading_end(struct cursor *cursor, struct loss *loss);

/* A record's whole first line. */
bool scan_heading(struct cursor *cursor, struct loss *loss);

/* Add BYTES as UTF-8 without control characters. What is not valid is taken for Latin-1. */
void scan_recode(struct span bytes, struct buffer *text);

#endif
