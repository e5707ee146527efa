/* Folded stacks: lines of "root;...;leaf COUNT". */
#include "import/format.h"

#include "base/alloc.h"
#include "import/fields.h"
#include "profile/imported.h"

#include <inttypes.h>
#include <math.h>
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
    uint32_t thread;
    uint32_t *frames; /* by the string of the name: one more than the frame, or 0 */
    size_t frame_capacity;
    uint64_t line_count;
    uint64_t paired_count; /* lines whose stack ends in a number too */
    uint64_t first_paired;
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

static bool is_comment(struct span line)
{
    if (line.at[0] != '#')
        return false;
    bool has_frames = memchr(line.at, ';', line.size) != NULL;
    return line.size == 1 || field_is_blank(line.at[1]) || !has_frames ||
           !is_decimal(split_line(line).count);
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
        const char *joint = memchr(line.at, ';', line.size);
        bool has_frames =
            joint && joint + 1 < parts.stack.at + parts.stack.size && !field_is_blank(joint[1]);
        if (has_frames && (has_count || (!judged && !head.size && !is_whole)))
            return true;
        bool is_plain = !memchr(parts.stack.at, ' ', parts.stack.size) && line.at[0] != '<';
        judged++;
        good += has_count || (has_frames && is_plain);
    }
    return good && 2 * good >= judged;
}

static uint32_t frame_named(struct folded_reader *reader, struct span name)
{
    struct profile *profile = reader->job->profile;
    if (!name.size)
        name = (struct span){ IMPORT_NO_NAME, sizeof IMPORT_NO_NAME - 1 };
    uint32_t string = interner_add(&profile->strings, name.at, name.size);
    if (string >= reader->frame_capacity)
        reader->frames = alloc_grow(reader->frames, &reader->frame_capacity, (size_t)string + 1,
                                    sizeof *reader->frames);
    if (!reader->frames[string])
        reader->frames[string] = profile_add_frame(profile, &(struct frame){ .name = string }) + 1;
    return reader->frames[string] - 1;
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

static bool add_stack(struct folded_reader *reader, struct span stack, double count,
                      struct error *err)
{
    struct profile *profile = reader->job->profile;
    uint32_t node = TRIE_ROOT;
    const char *end = stack.at + stack.size;
    size_t depth = 0;
    for (const char *at = stack.at; at < end;) {
        struct span name = name_at(at, end);
        if (++depth > IMPORT_MAX_DEPTH)
            return error_set(err, "a stack is over the limit of 65,536 frames");
        if (name.size > IMPORT_MAX_NAME)
            return error_set(err, "a name is over the limit of 64 KiB");
        node = trie_child(&profile->trie, node, frame_named(reader, field_trim(name)));
        at += name.size + 1;
    }
    if (trie_size(&profile->trie) > IMPORT_MAX_NODES)
        return error_set(err, "the stacks are over the limit of 2^28 frames in all");
    imported_add_stack(profile, reader->run, node, reader->thread,
                       &(struct weights){ .of[WEIGHT_SAMPLES] = count });
    return true;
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
    struct folded_line inner = split_line(parts.stack);
    if (inner.stack.size && is_decimal(inner.count) && !reader->paired_count++)
        reader->first_paired = source_line_number(source);
    reader->line_count++;
    if (!source_line_was_ended(source))
        buffer_printf(reader->job->warnings,
                      "%s has no newline at its end; if it was cut off, its last count may be too "
                      "low\n",
                      source_name(source));
    return add_stack(reader, parts.stack, count, err);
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
    reader->run->complete = !reader->is_cut && !source_was_cut(source);
    if (!reader->run->complete)
        buffer_printf(warnings, "%s was cut off; this covers its first %" PRIu64 " lines\n",
                      source_name(source), source_line_number(source) - reader->is_cut);
    return true;
}

static bool read_folded(struct import_job *job, struct error *err)
{
    struct folded_reader reader = {
        .job = job,
        .run = imported_add_run(job->profile, import_folded.name, source_name(job->source),
                                WEIGHT_BIT(WEIGHT_SAMPLES)),
        .thread = profile_add_thread(job->profile, &(struct thread){ 0 }),
    };
    struct span line;
    enum source_result result;
    while ((result = source_line(job->source, &line, err)) == SOURCE_DATA) {
        if (!read_line(&reader, line, err)) {
            field_blame_line(job->source, err);
            break;
        }
    }
    free(reader.frames);
    return result == SOURCE_END && conclude(&reader, err);
}

const struct import_format import_folded = { "folded", recognise, read_folded };
