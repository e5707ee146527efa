/* Memcheck's XML, streamed through expat. */
#include "base/alloc.h"
#include "import/valgrind_scan.h"

#include <ctype.h>
#include <errno.h>
#include <expat.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NESTING 64
#define MAX_TOKEN SOURCE_MAX_LINE /* an element's text, a tag or a comment */

#define ROOT "valgrindoutput"
#define START_MARK "output-starts"
#define END_MARK "output-ends"

enum field {
    FIELD_FN,
    FIELD_DIR,
    FIELD_FILE,
    FIELD_OBJ,
    FIELD_COUNT,
};

struct reader {
    struct valgrind_log log;
    struct valgrind_process *process; /* NULL between processes */
    XML_Parser parser;
    struct error *err;
    bool has_failed;
    size_t depth;
    size_t pending;     /* bytes since the last tag */
    struct buffer text; /* of the current element */
    struct buffer command;
    bool has_root;
    bool in_argv;
    bool in_error;

    /* Of the current error. */
    struct loss loss;
    bool is_leak;
    bool has_bytes;
    bool has_blocks;
    uint64_t bytes;
    size_t stacks;
    struct valgrind_frame frame;
    struct buffer fields[FIELD_COUNT];
};

static bool is(const char *name, const char *other)
{
    return strcmp(name, other) == 0;
}

static void check(struct reader *reader, bool ok)
{
    if (ok)
        return;
    reader->has_failed = true;
    XML_StopParser(reader->parser, XML_FALSE);
}

static bool begin_process(struct reader *reader, bool is_forked)
{
    struct valgrind_log *log = &reader->log;
    const struct valgrind_process *last = log->count ? log->processes[log->count - 1] : NULL;
    reader->process = valgrind_log_add_process(log, is_forked && last ? last->pid : 0);
    if (!reader->process)
        return error_set(reader->err, "there are more than %d processes", VALGRIND_MAX_PROCESSES);
    reader->process->is_forked = is_forked;
    reader->process->lists_all_kinds = is_forked && last && last->lists_all_kinds;
    return true;
}

static bool begin_element(struct reader *reader, const char *name)
{
    if (++reader->depth > MAX_NESTING)
        return error_set(reader->err, "elements are nested more than %d deep", MAX_NESTING);
    if (reader->depth == 1 && !is(name, ROOT))
        return error_set(reader->err, "the root element is <%.100s>, not <" ROOT ">", name);
    if (is(name, END_MARK) && reader->depth != 2)
        return error_set(reader->err, "</" ROOT "> comes within another element");
    if (reader->depth == 1 || is(name, START_MARK))
        return begin_process(reader, false);
    if (!reader->process && !begin_process(reader, true))
        return false;
    if (reader->depth == 2 && is(name, "error")) {
        reader->in_error = true;
        reader->is_leak = reader->has_bytes = reader->has_blocks = false;
        reader->stacks = 0;
    } else if (is(name, "stack")) {
        reader->stacks++;
    } else if (is(name, "frame")) {
        reader->frame = (struct valgrind_frame){ 0 };
        for (size_t i = 0; i < FIELD_COUNT; i++)
            buffer_reset(&reader->fields[i]);
    } else if (is(name, "argv")) {
        reader->in_argv = true;
        buffer_reset(&reader->command);
    }
    return true;
}

static bool parse_number(struct reader *reader, const char *name, const char *text, uint64_t most,
                         uint64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, is(name, "ip") ? 16 : 10);
    return (isxdigit((unsigned char)*text) && !*end && !errno && *number <= most) ||
           error_set(reader->err, "<%s> holds '%.100s', which is not a number in range", name,
                     text);
}

static bool take_kind(struct reader *reader, const char *text)
{
    static const char *const names[LEAK_KIND_COUNT] = {
        [LEAK_DEFINITE] = "Leak_DefinitelyLost",
        [LEAK_INDIRECT] = "Leak_IndirectlyLost",
        [LEAK_POSSIBLE] = "Leak_PossiblyLost",
        [LEAK_REACHABLE] = "Leak_StillReachable",
    };
    reader->is_leak = strncmp(text, "Leak_", 5) == 0;
    for (enum leak_kind kind = 0; kind < LEAK_KIND_COUNT; kind++) {
        if (is(text, names[kind])) {
            reader->loss.kind = kind;
            return true;
        }
    }
    return !reader->is_leak || error_set(reader->err, "'%.100s' is no known kind of leak", text);
}

/* Only the sentence tells direct bytes from indirect ones. */
static void take_sentence(struct loss *loss, const char *text)
{
    struct cursor cursor = { .at = text };
    struct loss said = { 0 };
    if (!scan_amounts(&cursor, &said))
        return;
    if (scan_words(&cursor, "are"))
        scan_heading_end(&cursor, &said);
    loss->direct = said.direct;
    loss->indirect = said.indirect;
    loss->number = said.number;
    loss->of = said.of;
    loss->is_delta = said.is_delta;
}

static bool end_frame(struct reader *reader)
{
    const struct buffer *fields = reader->fields;
    bool has_folder = fields[FIELD_DIR].size && fields[FIELD_FILE].size;
    char *file = alloc_printf("%s%s%s", has_folder ? fields[FIELD_DIR].data : "",
                              has_folder ? "/" : "", buffer_text(&fields[FIELD_FILE]));
    struct valgrind_frame frame = reader->frame;
    frame.function = buffer_text(&fields[FIELD_FN]);
    frame.object = buffer_text(&fields[FIELD_OBJ]);
    frame.file = file;
    bool ok = valgrind_log_add_frame(&reader->log, &reader->loss, &frame, reader->err);
    free(file);
    return ok;
}

static bool end_error(struct reader *reader)
{
    struct loss *loss = &reader->loss;
    if (reader->is_leak && (!reader->has_bytes || !reader->has_blocks))
        return error_set(reader->err, "a leak has no <%s>",
                         reader->has_bytes ? "leakedblocks" : "leakedbytes");
    if (reader->is_leak && loss->indirect && loss->direct + loss->indirect != reader->bytes)
        return error_set(reader->err,
                         "a leak's direct and indirect bytes are not its <leakedbytes>");
    if (reader->is_leak) {
        loss->direct = reader->bytes - loss->indirect;
        valgrind_log_add_loss(reader->process, loss);
    } else {
        free(loss->frames);
    }
    *loss = (struct loss){ 0 };
    reader->in_error = false;
    return true;
}

static bool end_within_error(struct reader *reader, const char *name, const char *text)
{
    static const char *const fields[FIELD_COUNT] = { "fn", "dir", "file", "obj" };
    uint64_t line = 0;
    if (reader->depth == 2)
        return end_error(reader);
    if (reader->depth == 3 && is(name, "kind"))
        return take_kind(reader, text);
    if (is(name, "leakedbytes")) {
        reader->has_bytes = true;
        return parse_number(reader, name, text, VALGRIND_MAX_AMOUNT, &reader->bytes);
    }
    if (is(name, "leakedblocks")) {
        reader->has_blocks = true;
        return parse_number(reader, name, text, VALGRIND_MAX_AMOUNT, &reader->loss.blocks);
    }
    if (is(name, "text") || is(name, "what"))
        take_sentence(&reader->loss, text);
    if (reader->stacks != 1 || (!reader->is_leak && !reader->has_bytes))
        return true;
    if (is(name, "frame"))
        return end_frame(reader);
    if (is(name, "ip") && *text)
        return parse_number(reader, name, text, UINT64_MAX, &reader->frame.address);
    if (is(name, "line") && *text) {
        bool ok = parse_number(reader, name, text, UINT32_MAX, &line);
        reader->frame.line = (uint32_t)line;
        return ok;
    }
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (is(name, fields[i]))
            buffer_add(&reader->fields[i], text, strlen(text));
    }
    return true;
}

static bool end_element(struct reader *reader, const char *name, const char *text)
{
    struct valgrind_process *process = reader->process;
    uint64_t pid = 0;
    if (reader->in_error)
        return end_within_error(reader, name, text);
    if (!process)
        return true;
    if (reader->depth == 1 || is(name, END_MARK)) {
        process->has_ended = true;
        reader->process = NULL;
    } else if (reader->depth == 2 && (is(name, "protocoltool") || is(name, "tool"))) {
        return is(text, "memcheck") ||
               error_set(reader->err,
                         "this log is from Valgrind's %.100s, and only Memcheck's has "
                         "leaks; use --tool=memcheck --leak-check=full",
                         text);
    } else if (reader->depth == 2 && is(name, "pid")) {
        if (!parse_number(reader, name, text, UINT32_MAX, &pid))
            return false;
        process->pid = (uint32_t)pid;
    } else if (is(name, "state") && is(text, "FINISHED")) {
        if (!valgrind_log_search(process)->is_at_exit)
            valgrind_log_begin_search(process)->is_at_exit = true;
    } else if (is(name, "argv")) {
        reader->in_argv = false;
        process->command =
            profile_add_string(reader->log.job->profile, buffer_text(&reader->command));
    } else if (reader->in_argv) {
        buffer_printf(&reader->command, "%s%s", reader->command.size ? " " : "", text);
    } else if (is(text, "--show-leak-kinds=all") || is(text, "--show-reachable=yes")) {
        process->lists_all_kinds = true;
    }
    return true;
}

static void XMLCALL on_start(void *data, const XML_Char *name, const XML_Char **attributes)
{
    (void)attributes;
    struct reader *reader = data;
    buffer_reset(&reader->text);
    reader->pending = 0;
    if (!reader->has_failed)
        check(reader, begin_element(reader, name));
}

static void XMLCALL on_end(void *data, const XML_Char *name)
{
    struct reader *reader = data;
    struct buffer *text = &reader->text;
    while (text->size && text->data[text->size - 1] == ' ')
        text->data[--text->size] = '\0';
    if (!reader->has_failed)
        check(reader, end_element(reader, name, buffer_text(text)));
    buffer_reset(text);
    reader->pending = 0;
    reader->depth--;
}

/* White space shrinks to one space, as an editor may have wrapped or indented the text. */
static void XMLCALL on_text(void *data, const XML_Char *bytes, int size)
{
    struct buffer *text = &((struct reader *)data)->text;
    for (int i = 0; i < size; i++) {
        if (!isspace((unsigned char)bytes[i]))
            buffer_add(text, &bytes[i], 1);
        else if (text->size && text->data[text->size - 1] != ' ')
            buffer_add(text, " ", 1);
    }
}

/* Without a document type there are no entities, whether external or swelling. */
static void XMLCALL on_doctype(void *data, const XML_Char *name, const XML_Char *system,
                               const XML_Char *public, int has_subset)
{
    (void)name, (void)system, (void)public, (void)has_subset;
    struct reader *reader = data;
    check(reader, error_set(reader->err, "a DOCTYPE could define entities, and Valgrind writes "
                                         "none; remove it"));
}

/* Each process that shares a file closes the root element, and each new program opens another.
 * Those tags become empty elements, so that expat sees one document. */
static void rewrite(struct reader *reader, const char *line, struct buffer *out)
{
    buffer_reset(out);
    for (const char *at = line; *at;) {
        size_t length = 1 + strcspn(at + 1, "<");
        const char *close = memchr(at, '>', length);
        size_t tag = close ? (size_t)(close - at) + 1 : 0;
        bool opens = strncmp(at, "<" ROOT, strlen("<" ROOT)) == 0;
        const char *mark = NULL;
        if (strncmp(at, "<?xml ", 6) == 0)
            mark = "";
        else if (strncmp(at, "</" ROOT, strlen("</" ROOT)) == 0)
            mark = "<" END_MARK "/>";
        else if (opens && reader->has_root)
            mark = "<" START_MARK "/>";
        reader->has_root = reader->has_root || opens;
        if (mark && tag)
            buffer_add(out, mark, strlen(mark));
        else
            tag = 0;
        buffer_add(out, at + tag, length - tag);
        at += length;
    }
}

static bool feed(struct reader *reader, const struct buffer *bytes)
{
    if (reader->pending > MAX_TOKEN)
        return error_set(reader->err, "there is no tag in %zu MiB", MAX_TOKEN >> 20);
    reader->pending += bytes->size;
    if (XML_Parse(reader->parser, buffer_text(bytes), (int)bytes->size, XML_FALSE) == XML_STATUS_OK)
        return true;
    if (!reader->has_failed)
        error_set(reader->err, "malformed XML: %s",
                  XML_ErrorString(XML_GetErrorCode(reader->parser)));
    return false;
}

static bool parse(struct reader *reader, struct source *source)
{
    struct buffer recoded = { 0 };
    struct buffer bytes = { 0 };
    struct span line;
    enum source_result result = SOURCE_DATA;
    bool ok = true;
    while (ok && (result = source_line(source, &line, reader->err)) == SOURCE_DATA) {
        buffer_reset(&recoded);
        scan_recode(line, &recoded);
        rewrite(reader, buffer_text(&recoded), &bytes);
        buffer_add(&bytes, "\n", source_line_was_ended(source));
        ok = feed(reader, &bytes) || error_wrap(reader->err, "cannot read %.500s: line %" PRIu64,
                                                source_name(source), source_line_number(source));
    }
    buffer_clear(&recoded);
    buffer_clear(&bytes);
    return ok && result == SOURCE_END;
}

static bool read_xml(struct import_job *job, struct error *err)
{
    struct reader reader = { .log = { .job = job, .is_xml = true },
                             .parser = alloc_checked(XML_ParserCreate("UTF-8")),
                             .err = err };
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
    bool ok = parse(&reader, job->source);
    /* This is never well-formed, but it makes expat hand over all that it has held back. */
    if (ok && XML_Parse(reader.parser, "", 0, XML_TRUE) != XML_STATUS_OK && reader.has_failed)
        ok = error_wrap(err, "cannot read %.500s: line %" PRIu64, source_name(job->source),
                        source_line_number(job->source));
    if (ok) {
        reader.log.is_cut = !reader.log.count || source_was_cut(job->source);
        for (size_t i = 0; i < reader.log.count; i++)
            reader.log.is_cut = reader.log.is_cut || !reader.log.processes[i]->has_ended;
        valgrind_log_finish(&reader.log, import_valgrind_xml.name);
    }
    XML_ParserFree(reader.parser);
    valgrind_log_clear(&reader.log);
    free(reader.loss.frames);
    buffer_clear(&reader.text);
    buffer_clear(&reader.command);
    for (size_t i = 0; i < FIELD_COUNT; i++)
        buffer_clear(&reader.fields[i]);
    return ok;
}

static bool recognise(struct span head)
{
    size_t start = 0;
    while (start < head.size && isspace((unsigned char)head.at[start]))
        start++;
    return start < head.size && head.at[start] == '<' &&
           memmem(head.at, head.size, "<" ROOT, strlen("<" ROOT));
}

const struct import_format import_valgrind_xml = { "valgrind-xml", recognise, read_xml };
