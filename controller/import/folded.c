/* Folded stacks: lines of "root;...;leaf COUNT". */
#include "import/folded.h"

#include "base/text.h"
#include "import/fields.h"
#include "import/format.h"
#include "import/stack_batch.h"
#include "profile/imported.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_COUNT 0x1p63
#define LINES_TO_JUDGE 16

struct folded_line {
    struct span stack;
    struct span count;
};

struct folded_reader {
    struct import_job *job;
    struct run *run;
    struct stack_batch *batch;
    uint64_t line_count;
    uint64_t paired_count; /* lines whose stack ends in a number too */
    uint64_t first_paired;
    uint64_t tiny_count; /* lines whose count would round to 0 */
    bool is_cut;
};

/* LINE is trimmed. The count is its last word. */
static struct folded_line split_line(struct span line)
{
    size_t at = line.size;
    while (at && !field_is_blank(line.at[at - 1]))
        at--;
    return (struct folded_line){ field_trim((struct span){ line.at, at }),
                                 { line.at + at, line.size - at } };
}

static size_t skip_digits(struct span text, size_t at)
{
    while (at < text.size && text.at[at] >= '0' && text.at[at] <= '9')
        at++;
    return at;
}

/* 12, 1.5, .5 or 1e+06, as awk prints; but not the rest of what strtod() takes. */
static bool is_decimal(struct span word)
{
    size_t at = skip_digits(word, 0);
    bool has_point = at < word.size && word.at[at] == '.';
    if (has_point)
        at = skip_digits(word, at + 1);
    if (at == (size_t)has_point)
        return false;
    if (at + 1 < word.size && (word.at[at] == 'e' || word.at[at] == 'E')) {
        at += word.at[at + 1] == '+' || word.at[at + 1] == '-' ? 2 : 1;
        return at < word.size && skip_digits(word, at) == word.size;
    }
    return at == word.size;
}

/* Whether STACK ends in a blank and a number. */
static bool ends_in_count(struct span stack)
{
    size_t at = stack.size;
    while (at && (isdigit((unsigned char)stack.at[at - 1]) || strchr(".eE+-", stack.at[at - 1])))
        at--;
    return at && field_is_blank(stack.at[at - 1]) &&
           is_decimal((struct span){ stack.at + at, stack.size - at });
}

static bool is_comment(struct span line)
{
    if (line.at[0] != '#')
        return false;
    bool has_frames = memchr(line.at, ';', line.size) != NULL;
    return line.size == 1 || field_is_blank(line.at[1]) || !has_frames ||
           !is_decimal(split_line(line).count);
}

/* Prose and code have a blank after a ';', or nothing. */
static bool has_frames(struct span stack)
{
    const char *joint = memchr(stack.at, ';', stack.size);
    return joint && joint + 1 < stack.at + stack.size && !field_is_blank(joint[1]);
}

bool folded_is_certain(struct span head)
{
    bool is_whole = head.size < SOURCE_HEAD_SIZE;
    size_t deep = 0;
    size_t others = 0;
    while (head.size) {
        struct span line = field_trim(field_take_line(&head));
        if (!line.size || is_comment(line) || (!head.size && !is_whole))
            continue;
        struct folded_line parts = split_line(line);
        if (!parts.stack.size || !is_decimal(parts.count))
            return false;
        deep += has_frames(parts.stack);
        others += memmem(line.at, line.size, " at 0x", strlen(" at 0x")) != NULL;
    }
    /* A Valgrind log that was run into one line may happen to end in a number. */
    return deep > others;
}

/* A file with a bad line is still taken, so that the error can name the line. Prose is not. */
static bool recognise(struct span head)
{
    size_t judged = 0;
    size_t good = 0;
    bool is_whole = head.size < SOURCE_HEAD_SIZE;
    while (head.size && judged < LINES_TO_JUDGE) {
        struct span line = field_trim(field_take_line(&head));
        if (!line.size || is_comment(line))
            continue;
        if (memchr(line.at, '\0', line.size))
            break;
        struct folded_line parts = split_line(line);
        bool has_count = parts.stack.size && is_decimal(parts.count);
        bool is_deep = has_frames(parts.stack);
        if (is_deep && (has_count || (!judged && !head.size && !is_whole)))
            return true;
        bool is_plain = !memchr(parts.stack.at, ' ', parts.stack.size) && line.at[0] != '<';
        judged++;
        good += has_count || (is_deep && is_plain);
    }
    return good && 2 * good >= judged;
}

/* The name that starts at AT. Some tools leave the ';' in Rust's array types, such as "[T; 4]". */
static struct span name_at(const char *at, const char *end)
{
    const char *joint = memchr(at, ';', (size_t)(end - at));
    while (joint && joint[1] == ' ' && joint - at <= IMPORT_MAX_NAME) {
        const char *next = memchr(joint + 1, ';', (size_t)(end - joint - 1));
        const char *after = joint + 1;
        size_t size = (size_t)((next ? next : end) - after);
        const char *close = memchr(after, ']', size);
        if (!close || memchr(after, '[', (size_t)(close - after)) ||
            !memchr(at, '[', (size_t)(joint - at)))
            break;
        joint = next;
    }
    return (struct span){ at, (size_t)((joint ? joint : end) - at) };
}

static bool add_stack(struct stack_batch *batch, struct span stack, double count, struct error *err)
{
    const char *end = stack.at + stack.size;
    for (const char *at = stack.at; at < end;) {
        struct span name = name_at(at, end);
        if (!stack_batch_add_frame(batch, field_trim(name), err))
            return false;
        at += name.size + 1;
    }
    return stack_batch_end_stack(batch, count, err);
}

/* The count is followed by a blank or a NUL. */
static bool parse_count(struct folded_line parts, double *count, struct error *err)
{
    struct span word = parts.count;
    int shown = word.size < 40 ? (int)word.size : 40;
    if (word.at[0] == '-' && is_decimal((struct span){ word.at + 1, word.size - 1 }))
        return error_set(err, "the count %.*s is negative", shown, word.at);
    if (!is_decimal(word) && parts.stack.size)
        return error_set(err, "it ends in '%.*s', which is not a count", shown, word.at);
    if (!is_decimal(word))
        return error_set(err, "the stack has no count after it");
    if (!parts.stack.size)
        return error_set(err, "the count has no stack before it");
    *count = strtod(word.at, NULL);
    return *count <= MAX_COUNT ||
           error_set(err, "the count %.*s is over the limit of 2^63", shown, word.at);
}

static bool read_line(struct folded_reader *reader, struct span line, struct error *err)
{
    const struct source *source = reader->job->source;
    line = field_trim(line);
    if (!line.size || is_comment(line))
        return true;
    struct folded_line parts = split_line(line);
    double count = 0;
    bool ok = memchr(line.at, '\0', line.size) ? error_set(err, "it holds a NUL byte")
                                               : parse_count(parts, &count, err);
    if (!source_line_was_ended(source) && (source_was_cut(source) || (!ok && reader->line_count))) {
        reader->is_cut = true;
        return true;
    }
    if (!ok)
        return false;
    if (ends_in_count(parts.stack) && !reader->paired_count++)
        reader->first_paired = source_line_number(source);
    reader->line_count++;
    reader->tiny_count += count > 0 && count < 0.5;
    if (!source_line_was_ended(source))
        buffer_printf(reader->job->warnings,
                      "%s has no newline at its end; if it was cut off, its last count may be too "
                      "low\n",
                      source_name(source));
    return add_stack(reader->batch, parts.stack, count, err);
}

/* A name may end in a number, as "worker 1" does. If every one does, that is a second column. */
static bool conclude(struct folded_reader *reader, struct error *err)
{
    const struct source *source = reader->job->source;
    struct buffer *warnings = reader->job->warnings;
    if (reader->paired_count && reader->paired_count == reader->line_count)
        return error_set(err,
                         "cannot read %.500s: line %" PRIu64
                         ": it has two counts, as a differential file has; give the two profiles "
                         "as --base and -i",
                         source_name(source), reader->first_paired);
    if (reader->paired_count)
        buffer_printf(warnings,
                      "%s: line %" PRIu64 " ends in two numbers; on such lines (%" PRIu64
                      " in all) the first is read as part of the name\n",
                      source_name(source), reader->first_paired, reader->paired_count);
    if (reader->tiny_count)
        buffer_printf(warnings,
                      "%s has counts below 0.5 (%" PRIu64
                      " in all); they are summed, but reports round to whole numbers\n",
                      source_name(source), reader->tiny_count);
    uint64_t whole = source_line_number(source) - reader->is_cut;
    reader->run->complete = !reader->is_cut && !source_was_cut(source);
    if (!reader->run->complete)
        buffer_printf(warnings, "%s was cut off; this covers its first %" PRIu64 " line%s\n",
                      source_name(source), whole, text_plural(whole));
    return true;
}

static bool read_folded(struct import_job *job, struct error *err)
{
    struct folded_reader reader = {
        .job = job,
        .run = imported_add_run(job->profile, import_folded.name, source_name(job->source),
                                WEIGHT_BIT(WEIGHT_SAMPLES)),
    };
    reader.batch = stack_batch_create(job->profile, reader.run);
    struct span line;
    enum source_result result;
    while ((result = source_line(job->source, &line, err)) == SOURCE_DATA) {
        if (!read_line(&reader, line, err)) {
            field_blame_line(job->source, err);
            break;
        }
    }
    stack_batch_destroy(reader.batch);
    return result == SOURCE_END && conclude(&reader, err);
}

const struct import_format import_folded = { "folded", recognise, read_folded };
