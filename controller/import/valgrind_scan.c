#include "import/valgrind_scan.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_MARKER 40
#define LONGEST_GAP 400 /* which keeps the search of a hostile text linear */

void scan_gap(struct cursor *cursor)
{
    for (int i = 0; i < LONGEST_GAP && *cursor->at && strchr(" \t\n>", *cursor->at); i++)
        cursor->at++;
}

bool scan_words(struct cursor *cursor, const char *words)
{
    struct cursor next = *cursor;
    for (; *words; words++) {
        if (*words == ' ')
            continue;
        scan_gap(&next);
        if (*next.at++ != *words)
            return false;
    }
    *cursor = next;
    return true;
}

bool scan_marker(struct cursor *cursor, uint32_t *pid)
{
    struct cursor next = *cursor;
    if (*next.at != '=' || !scan_words(&next, "=="))
        return false;
    uint64_t number = 0;
    bool has_digits = false;
    int decimals = -1; /* of the time stamp; they end it even if wrapping took the space */
    for (const char *start = next.at; *next.at != '='; next.at++) {
        char each = *next.at;
        if (!each || !strchr("0123456789:. \t\n>", each) || next.at - start > LONGEST_MARKER)
            return false;
        bool is_digit = isdigit((unsigned char)each);
        if (each == '.' || each == ':') {
            decimals = each == '.' ? 3 : -1;
            number = 0;
            has_digits = false;
        } else if (is_digit && decimals > 0) {
            decimals--;
        } else if (is_digit) {
            number = number > UINT32_MAX ? number : number * 10 + (uint64_t)(each - '0');
            has_digits = true;
        }
    }
    if (!has_digits || number > UINT32_MAX || !scan_words(&next, "=="))
        return false;
    *pid = (uint32_t)number;
    *cursor = next;
    return true;
}

bool scan_address(struct cursor *cursor, uint64_t *address)
{
    struct cursor next = *cursor;
    if ((*next.at != 'a' && *next.at != 'b') ||
        !scan_words(&next, *next.at == 'a' ? "at 0x" : "by 0x"))
        return false;
    *address = 0;
    for (int digits = 0; !scan_words(&next, ":"); digits++) {
        scan_gap(&next);
        int each = tolower((unsigned char)*next.at++);
        if (!isxdigit(each) || digits == 16)
            return false;
        *address = *address << 4 | (uint64_t)(isdigit(each) ? each - '0' : each - 'a' + 10);
    }
    *cursor = next;
    return true;
}

static const char *past_break(const char *at, bool joins)
{
    return joins && *at == '\n' ? at + 1 : at;
}

/* JOINS says whether it may go on after a line break. */
static bool scan_number(struct cursor *cursor, bool joins, uint64_t *number)
{
    struct cursor next = *cursor;
    scan_gap(&next);
    if (!isdigit((unsigned char)*next.at))
        return false;
    int group = -1; /* digits since the last comma */
    for (*number = 0;; next.at++) {
        const char *at = past_break(next.at, joins || (group >= 0 && group < 3));
        if (isdigit((unsigned char)*at)) {
            *number = *number * 10 + (uint64_t)(*at - '0');
            group += group >= 0;
        } else if (*at == ',' && isdigit((unsigned char)*past_break(at + 1, true)) &&
                   (group < 0 || group == 3)) {
            group = 0;
        } else {
            break;
        }
        if (*number > VALGRIND_MAX_AMOUNT)
            return false;
        next.at = at;
    }
    if (group >= 0 && group != 3)
        return false;
    *cursor = next;
    return true;
}

static bool scan_amount(struct cursor *cursor, bool joins, uint64_t *amount, bool *is_delta)
{
    if (!scan_number(cursor, joins, amount))
        return false;
    struct cursor next = *cursor;
    uint64_t delta = 0;
    if ((scan_words(&next, "(+") || scan_words(&next, "(-")) && scan_number(&next, true, &delta) &&
        scan_words(&next, ")")) {
        *is_delta = true;
        *cursor = next;
    }
    return true;
}

bool scan_amounts(struct cursor *cursor, struct loss *loss)
{
    struct cursor next = *cursor;
    uint64_t total = 0;
    if (!scan_amount(&next, next.cuts_words, &total, &loss->is_delta))
        return false;
    loss->direct = total;
    loss->indirect = 0;
    if (scan_words(&next, "(") &&
        !(scan_amount(&next, true, &loss->direct, &loss->is_delta) &&
          scan_words(&next, "direct,") &&
          scan_amount(&next, true, &loss->indirect, &loss->is_delta) &&
          scan_words(&next, "indirect)") && loss->direct + loss->indirect == total))
        return false;
    if (!scan_words(&next, "bytes in") ||
        !scan_amount(&next, true, &loss->blocks, &loss->is_delta) || !scan_words(&next, "blocks"))
        return false;
    *cursor = next;
    return true;
}

bool scan_kind(struct cursor *cursor, enum leak_kind *kind)
{
    for (enum leak_kind each = 0; each < LEAK_KIND_COUNT; each++) {
        if (scan_words(cursor, leak_kind_phrase(each))) {
            *kind = each;
            return true;
        }
    }
    return false;
}

bool scan_heading_end(struct cursor *cursor, struct loss *loss)
{
    struct cursor next = *cursor;
    if (!scan_kind(&next, &loss->kind) || !scan_words(&next, "in"))
        return false;
    scan_words(&next, "new"); /* since Valgrind 3.21 */
    if (!scan_words(&next, "loss record") || !scan_number(&next, true, &loss->number) ||
        !scan_words(&next, "of") || !scan_number(&next, next.cuts_words, &loss->of))
        return false;
    *cursor = next;
    return true;
}

bool scan_heading(struct cursor *cursor, struct loss *loss)
{
    struct cursor next = *cursor;
    if (!scan_amounts(&next, loss) || !scan_words(&next, "are") || !scan_heading_end(&next, loss))
        return false;
    *cursor = next;
    return true;
}

/* 0 unless AT starts a character beyond ASCII that XML allows. */
static size_t sequence_length(const unsigned char *at, size_t left)
{
    static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
    size_t length = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
    if (*at < 0xc0 || *at > 0xf4 || length > left)
        return 0;
    uint32_t code = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    bool is_barred = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff;
    return code < least[length] || code > 0x10ffff || is_barred ? 0 : length;
}

void scan_recode(struct span bytes, struct buffer *text)
{
    const unsigned char *at = (const unsigned char *)bytes.at;
    for (const unsigned char *end = at + bytes.size; at < end;) {
        const unsigned char *start = at;
        while (at < end && *at >= ' ' && *at < 0x80)
            at++;
        buffer_add(text, start, (size_t)(at - start));
        if (at == end)
            break;
        size_t length = sequence_length(at, (size_t)(end - at));
        const unsigned char latin[] = { (unsigned char)(0xc0 | *at >> 6), *at & 0xbf };
        bool is_space = *at == '\t' || *at == 0xa0 || (length && *at == 0xc2 && at[1] == 0xa0);
        if (is_space || *at < ' ')
            buffer_add(text, is_space ? " " : "?", 1);
        else
            buffer_add(text, length ? at : latin, length ? length : sizeof latin);
        at += length ? length : 1;
    }
}
