#include "import/valgrind_mail.h"

#include "base/alloc.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_WORD 24 /* of those that show how lines were wrapped */

void mail_begin(struct mail *mail, struct span head)
{
    mail->is_quoted_printable = memmem(head.at, head.size, "=3D=3D", 6);
}

/* LINE ends with a NUL. A soft break leaves nothing before the LF, and a hard one a space. */
static struct span decode_printable(struct span line, struct buffer *out)
{
    buffer_reset(out);
    for (const char *at = line.at; at < line.at + line.size; at++) {
        char byte = *at;
        if (byte == '=' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            byte = (char)strtol((const char[]){ at[1], at[2], '\0' }, NULL, 16);
            at += 2;
        } else if (byte == '=' && !at[1]) {
            return (struct span){ buffer_text(out), out->size };
        }
        buffer_add(out, &byte, 1);
    }
    buffer_add(out, " ", 1);
    return (struct span){ out->data, out->size };
}

/* Past at most MOST quotation marks, each with the one space that may follow it. */
static const char *unquote(const char *line, size_t most, size_t *depth)
{
    for (*depth = 0; *depth < most; ++*depth) {
        const char *mark = line + strspn(line, " ");
        if (*mark != '>' && *mark != '|')
            break;
        line = mark + 1 + (mark[1] == ' ');
    }
    return line;
}

static void count_break(struct mail *mail)
{
    if (mail->last_length > mail->width) {
        mail->width = mail->last_length;
        mail->full_lines = 0;
    }
    mail->breaks++;
    mail->full_lines += mail->last_length == mail->width;
}

void mail_add_line(struct mail *mail, struct span line)
{
    size_t length = line.size;
    if (mail->is_quoted_printable)
        line = decode_printable(line, &mail->scratch[0]);
    buffer_reset(&mail->scratch[1]);
    scan_recode(line, &mail->scratch[1]);
    const char *whole = buffer_text(&mail->scratch[1]);
    size_t depth = 0;
    const char *rest = unquote(whole, SIZE_MAX, &depth);
    const char *word = rest + strspn(rest, " ");
    /* The rest of a wrapped line may start with the > of a C++ template. */
    if (strncmp(word, "==", 2) == 0 || strncmp(word, "at 0x", 5) == 0) {
        mail->has_marker = true;
        mail->depth = depth;
    } else if (mail->has_marker) {
        rest = unquote(whole, mail->depth, &depth);
        if (*word)
            count_break(mail);
    }
    mail->last_length = length;
    buffer_add(&mail->text, rest, strlen(rest));
    buffer_add(&mail->text, "\n", 1);
}

/* Whether the line break at AT is within a word that Valgrind is known to write. */
static bool splits_word(const char *text, const char *at)
{
    static const char *const known[] = { "bytes",      "blocks",   "record",    "definitely",
                                         "indirectly", "possibly", "reachable", "malloc",
                                         "SUMMARY:",   "loss",     "lost",      "main" };
    size_t before = 0;
    while (before < LONGEST_WORD && at - before > text && !strchr(" \n", *(at - before - 1)))
        before++;
    size_t after = strcspn(at + 1, " \n");
    if (!before || !after || before + after > LONGEST_WORD)
        return false;
    char word[LONGEST_WORD + 1] = { 0 };
    memcpy(word, at - before, before);
    memcpy(word + before, at + 1, after);
    size_t digits = strncmp(word, "0x", 2) == 0 ? strspn(word + 2, "0123456789ABCDEF") : 0;
    bool is_known = digits && strcmp(word + 2 + digits, ":") == 0;
    uint32_t pid = 0;
    struct cursor marker = { .at = word };
    is_known = is_known || (scan_marker(&marker, &pid) && !*marker.at);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        is_known = is_known || strcmp(word, known[i]) == 0;
    return is_known;
}

struct cursor mail_cursor(const struct mail *mail)
{
    bool is_flush = mail->breaks > 2 && mail->full_lines == mail->breaks;
    const char *text = buffer_text(&mail->text);
    struct cursor cursor = { text, mail->is_quoted_printable || is_flush, text, 0 };
    for (const char *line = text, *end = NULL; (end = strchr(line, '\n')); line = end + 1) {
        cursor.cuts_words = cursor.cuts_words || splits_word(text, end);
        if ((size_t)(end - line) > cursor.width)
            cursor.width = (size_t)(end - line);
    }
    return cursor;
}

/* Even wrapping at spaces may cut a word that is longer than a line. */
static bool ends_full_word(const struct cursor *cursor, const char *at)
{
    size_t length = 0;
    while (at - length > cursor->text && !strchr(" \n", *(at - length - 1)))
        length++;
    return length == cursor->width;
}

/* Whether the line break at AT, after the text in OUT, stands for a space. */
static bool was_space(const struct cursor *cursor, const struct buffer *out, const char *at)
{
    const char *next = at + 1;
    char last = out->data[out->size - 1];
    if (cursor->cuts_words || ends_full_word(cursor, at))
        return out->size >= 8 && strcmp(out->data + out->size - 8, "operator") == 0 &&
               isalpha((unsigned char)*next);
    return !strchr(":_/-.(", last) && !strchr(":/.)", *next);
}

void mail_unwrap(const struct cursor *start, const char *end, struct buffer *out)
{
    buffer_reset(out);
    long open = 0; /* angle brackets */
    bool wants_space = false;
    for (const char *at = start->at; at < end; at++) {
        bool is_alone = at == start->at || strchr(" \n", at[-1]);
        if (*at == '\n') {
            wants_space = wants_space || (out->size && was_space(start, out, at));
        } else if (*at == ' ' || (*at == '>' && open <= 0 && (wants_space || !out->size) &&
                                  (is_alone || at[-1] == '>'))) {
            wants_space = out->size;
        } else {
            open += (*at == '<') - (*at == '>');
            buffer_add(out, " ", wants_space);
            buffer_add(out, at, 1);
            wants_space = false;
        }
    }
}

void mail_clear(struct mail *mail)
{
    buffer_clear(&mail->text);
    buffer_clear(&mail->scratch[0]);
    buffer_clear(&mail->scratch[1]);
    *mail = (struct mail){ 0 };
}
