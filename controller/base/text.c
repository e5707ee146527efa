#include "base/text.h"

#include "base/buffer.h"
#include "base/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* The length of the UTF-8 character at AT, or 0 if there is no valid one. */
static size_t decode(const unsigned char *at, uint32_t *code)
{
    static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
    *code = *at;
    if (*at < 0x80)
        return 1;
    if (*at < 0xc0 || *at > 0xf4)
        return 0;
    size_t length = 2U + (*at >= 0xe0) + (*at >= 0xf0);
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3fU);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

/* Whether the character at TEXT may be printed. *LENGTH becomes the number of its bytes. */
static bool is_harmless(const char *text, size_t *length)
{
    uint32_t code = 0;
    *length = decode((const unsigned char *)text, &code);
    if (!*length) {
        *length = 1;
        return false;
    }
    bool is_control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
    bool moves_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool is_not_xml = code == 0xfffe || code == 0xffff; /* flame graphs are SVG */
    return !is_control && !moves_text && !is_not_xml;
}

char *text_clean(const char *text)
{
    char *clean = alloc_zeroed(strlen(text) + 1, 1);
    char *end = clean;
    for (size_t length = 0; *text; text += length) {
        if (is_harmless(text, &length))
            end = mempcpy(end, text, length);
        else
            *end++ = '?';
    }
    return clean;
}

char *text_shell_quote(const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+.,/:@%";
    if (*text && !text[strspn(text, plain)])
        return alloc_string(text);
    struct buffer word = { 0 };
    buffer_add(&word, "'", 1);
    for (size_t length = 0; *text; text += length) {
        if (!is_harmless(text, &length)) {
            for (size_t i = 0; i < length; i++)
                buffer_printf(&word, "'$'\\%03o''", (unsigned char)text[i]);
        } else if (*text == '\'') {
            buffer_add(&word, "'\\''", 4);
        } else {
            buffer_add(&word, text, length);
        }
    }
    buffer_add(&word, "'", 1);
    return word.data;
}

static void group_digits(char *out, uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    *out = '\0';
}

char *text_count(char out[TEXT_NUMBER_SIZE], uint64_t count)
{
    group_digits(out, count);
    return out;
}

char *text_amount(char out[TEXT_NUMBER_SIZE], double amount)
{
    double whole = round(amount);
    if (fabs(whole) < 0x1p64) {
        out[0] = '-';
        group_digits(out + (whole < 0), (uint64_t)fabs(whole));
    } else {
        (void)snprintf(out, TEXT_NUMBER_SIZE, "%.3e", amount);
    }
    return out;
}

char *text_size(char out[TEXT_NUMBER_SIZE], double bytes)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
    size_t unit = 0;
    for (; fabs(bytes) >= 1023.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    (void)snprintf(out, TEXT_NUMBER_SIZE, "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
    return out;
}

char *text_duration(char out[TEXT_NUMBER_SIZE], uint64_t nanoseconds)
{
    double exact = (double)nanoseconds / (double)SECOND;
    uint64_t seconds = (uint64_t)round(exact);
    if (exact < 0.9995)
        (void)snprintf(out, TEXT_NUMBER_SIZE, "%.0f ms", exact * 1000);
    else if (exact < 59.95)
        (void)snprintf(out, TEXT_NUMBER_SIZE, "%.1f s", exact);
    else if (seconds < 3600)
        (void)snprintf(out, TEXT_NUMBER_SIZE, "%" PRIu64 "m %02" PRIu64 "s", seconds / 60,
                       seconds % 60);
    else
        (void)snprintf(out, TEXT_NUMBER_SIZE, "%" PRIu64 "h %02" PRIu64 "m %02" PRIu64 "s",
                       seconds / 3600, seconds / 60 % 60, seconds % 60);
    return out;
}

const char *text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
