/* Recursive descent over a NUL-terminated line. No rule accepts a NUL outside a string, so only
 * strings have to watch for the end. Every copied name or string is followed or preceded by a
 * delimiter that is not copied, which pays for its NUL in the storage. */
#include "mi_syntax.h"

#include <string.h>

struct scanner {
    const char *at;
    const char *end;
    struct mi_storage spare; /* the part that is still unused */
    const char *problem;
};

static bool fail(struct scanner *scanner, const char *problem)
{
    scanner->problem = problem;
    return false;
}

static bool take(struct scanner *scanner, char wanted)
{
    if (*scanner->at != wanted)
        return false;
    scanner->at++;
    return true;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_octal(char c)
{
    return c >= '0' && c <= '7';
}

static bool is_name_byte(char c)
{
    return (unsigned char)c > ' ' && c != '=' && c != ',' && c != '"' && c != '{' && c != '}' &&
           c != '[' && c != ']';
}

/* MI_OTHER if MARK starts no record. */
static enum mi_record_kind kind_of(char mark)
{
    static const char marks[] = {
        [MI_RESULT] = '^',  [MI_EXEC] = '*',   [MI_STATUS] = '+', [MI_NOTIFY] = '=',
        [MI_CONSOLE] = '~', [MI_TARGET] = '@', [MI_LOG] = '&',
    };
    const char *found = memchr(marks, mark, sizeof marks);
    return found ? (enum mi_record_kind)(found - marks) : MI_OTHER;
}

/* Read the token and the mark after it. Returns false if the token does not fit in 64 bits. */
static bool scan_head(struct scanner *scanner, struct mi_record *record)
{
    bool has_digits = is_digit(*scanner->at);
    bool fits = true;
    uint64_t token = 0;
    for (; is_digit(*scanner->at); scanner->at++) {
        uint64_t digit = (uint64_t)(*scanner->at - '0');
        fits = fits && token <= (UINT64_MAX - digit) / 10;
        token = token * 10 + digit;
    }
    record->kind = kind_of(*scanner->at);
    if (record->kind == MI_OTHER)
        return true;
    scanner->at++;
    if (!fits)
        return fail(scanner, "the token is too large");
    record->has_token = has_digits;
    record->token = token;
    return true;
}

/* NULL if no name starts here. */
static const char *scan_name(struct scanner *scanner)
{
    if (!is_name_byte(*scanner->at))
        return NULL;
    const char *name = scanner->spare.text;
    while (is_name_byte(*scanner->at))
        *scanner->spare.text++ = *scanner->at++;
    *scanner->spare.text++ = '\0';
    return name;
}

/* The byte meant by the escape whose backslash was just read. An unknown escape keeps its
 * backslash, so that nothing is lost. */
static char scan_escape(struct scanner *scanner)
{
    static const char letters[] = "abefnrtv\\\"'";
    static const char bytes[] = "\a\b\033\f\n\r\t\v\\\"'";
    const char *letter = memchr(letters, *scanner->at, sizeof letters - 1);
    if (letter) {
        scanner->at++;
        return bytes[letter - letters];
    }
    if (!is_octal(*scanner->at))
        return '\\';
    unsigned code = 0;
    for (int digits = 0; digits < 3 && code < 040 && is_octal(*scanner->at); digits++)
        code = code * 8 + (unsigned)(*scanner->at++ - '0');
    return (char)code;
}

static bool scan_string(struct scanner *scanner, const char **text, size_t *length)
{
    if (!take(scanner, '"'))
        return fail(scanner, "a value is missing");
    char *out = scanner->spare.text;
    while (!take(scanner, '"')) {
        if (scanner->at == scanner->end)
            return fail(scanner, "a string is not closed");
        char byte = *scanner->at++;
        if (byte == '\\')
            byte = scan_escape(scanner);
        *out++ = byte;
    }
    *out = '\0';
    *text = scanner->spare.text;
    *length = (size_t)(out - scanner->spare.text);
    scanner->spare.text = out + 1;
    return true;
}

static struct mi_value *new_value(struct scanner *scanner, enum mi_value_kind kind)
{
    struct mi_value *value = scanner->spare.values++;
    *value = (struct mi_value){ .kind = kind };
    return value;
}

static bool scan_children(struct scanner *scanner, struct mi_value *parent, size_t depth_left);

/* The name is optional everywhere: gdb leaves it out in places where its grammar wants one. */
static bool scan_value(struct scanner *scanner, struct mi_value *value, size_t depth_left)
{
    value->name = scan_name(scanner);
    if (value->name && !take(scanner, '='))
        return fail(scanner, "a name has no value");

    if (take(scanner, '{'))
        value->kind = MI_TUPLE;
    else if (take(scanner, '['))
        value->kind = MI_LIST;
    else
        return scan_string(scanner, &value->text, &value->length);

    if (depth_left == 0)
        return fail(scanner, "values are nested too deeply");
    char closer = value->kind == MI_TUPLE ? '}' : ']';
    if (*scanner->at != closer && !scan_children(scanner, value, depth_left - 1))
        return false;
    return take(scanner, closer) || fail(scanner, "a tuple or list is not closed");
}

/* One or more values with commas between them. */
static bool scan_children(struct scanner *scanner, struct mi_value *parent, size_t depth_left)
{
    const struct mi_value **link = &parent->first;
    do {
        struct mi_value *child = new_value(scanner, MI_STRING);
        if (!scan_value(scanner, child, depth_left))
            return false;
        *link = child;
        link = &child->next;
    } while (take(scanner, ','));
    return true;
}

/* Some logs of gdb have an escaped line end, \n or \\n, after the last value of =tsv-created. */
static void skip_escaped_line_end(struct scanner *scanner)
{
    if (strcmp(scanner->at, "\\n") == 0 || strcmp(scanner->at, "\\\\n") == 0)
        scanner->at += strlen(scanner->at);
}

static bool scan_body(struct scanner *scanner, struct mi_record *record, size_t max_depth)
{
    if (record->kind == MI_CONSOLE || record->kind == MI_TARGET || record->kind == MI_LOG) {
        if (!scan_string(scanner, &record->text, &record->length))
            return false;
    } else {
        record->class_name = scan_name(scanner);
        if (!record->class_name)
            return fail(scanner, "the record has no class");
        struct mi_value *results = new_value(scanner, MI_TUPLE);
        record->results = results;
        if (take(scanner, ',') && !scan_children(scanner, results, max_depth))
            return false;
    }
    if (record->kind == MI_NOTIFY)
        skip_escaped_line_end(scanner);
    return scanner->at == scanner->end || fail(scanner, "text follows the record");
}

static bool is_prompt(const char *line, size_t length)
{
    static const char prompt[] = "(gdb)";
    size_t size = sizeof prompt - 1;
    return strncmp(line, prompt, size) == 0 && size + strspn(line + size, " ") == length;
}

size_t mi_syntax_max_values(const char *line, size_t length)
{
    /* Each value but the tuple of results follows one of these bytes. */
    size_t count = 1;
    for (size_t i = 0; i < length; i++)
        count += line[i] == ',' || line[i] == '{' || line[i] == '[';
    return count;
}

struct mi_record mi_syntax_parse(const char *line, size_t length, size_t max_depth,
                                 struct mi_storage storage)
{
    struct scanner scanner = { .at = line, .end = line + length, .spare = storage };
    struct mi_record record = { .kind = MI_PROMPT, .text = line, .length = length };
    if (is_prompt(line, length))
        return record;
    if (scan_head(&scanner, &record) &&
        (record.kind == MI_OTHER || scan_body(&scanner, &record, max_depth)))
        return record;
    return mi_syntax_reject(line, length, scanner.problem);
}

struct mi_record mi_syntax_reject(const char *line, size_t length, const char *problem)
{
    struct scanner scanner = { .at = line, .end = line + length };
    struct mi_record record = { .text = line, .length = length, .problem = problem };
    (void)scan_head(&scanner, &record);
    record.kind = MI_INVALID;
    return record;
}
