#include "import/valgrind_elements.h"

#include "base/alloc.h"
#include "import/valgrind_scan.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NESTING 64

enum field {
    FIELD_FN,
    FIELD_DIR,
    FIELD_FILE,
    FIELD_OBJ,
    FIELD_COUNT,
};

struct elements {
    struct valgrind_log *log;
    struct valgrind_process *process; /* NULL between processes */
    struct error *err;
    size_t depth;
    struct buffer command;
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

struct elements *elements_create(struct valgrind_log *log, struct error *err)
{
    struct elements *reader = alloc_zeroed(1, sizeof *reader);
    reader->log = log;
    reader->err = err;
    return reader;
}

void elements_destroy(struct elements *reader)
{
    if (!reader)
        return;
    free(reader->loss.frames);
    buffer_clear(&reader->command);
    for (size_t i = 0; i < FIELD_COUNT; i++)
        buffer_clear(&reader->fields[i]);
    free(reader);
}

static bool begin_process(struct elements *reader, bool is_forked)
{
    struct valgrind_log *log = reader->log;
    const struct valgrind_process *last = log->count ? log->processes[log->count - 1] : NULL;
    reader->process = valgrind_log_add_process(log, is_forked && last ? last->pid : 0);
    if (!reader->process)
        return error_set(reader->err, "there are more than %d processes", VALGRIND_MAX_PROCESSES);
    reader->process->is_forked = is_forked;
    reader->process->lists_all_kinds = is_forked && last && last->lists_all_kinds;
    return true;
}

bool elements_begin(struct elements *reader, const char *name)
{
    if (++reader->depth > MAX_NESTING)
        return error_set(reader->err, "elements are nested more than %d deep", MAX_NESTING);
    if (reader->depth == 1 && !is(name, ELEMENT_ROOT))
        return error_set(reader->err, "the root element is <%.100s>, not <" ELEMENT_ROOT ">", name);
    if (is(name, ELEMENT_END) && reader->depth != 2)
        return error_set(reader->err, "</" ELEMENT_ROOT "> comes within another element");
    if (reader->depth == 1 || is(name, ELEMENT_START))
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

static bool parse_number(struct elements *reader, const char *name, const char *text, uint64_t most,
                         uint64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, is(name, "ip") ? 16 : 10);
    return (isxdigit((unsigned char)*text) && !*end && !errno && *number <= most) ||
           error_set(reader->err, "<%s> holds '%.100s', which is not a number in range", name,
                     text);
}

static bool take_kind(struct elements *reader, const char *text)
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

static bool end_frame(struct elements *reader)
{
    const struct buffer *fields = reader->fields;
    bool has_folder = fields[FIELD_DIR].size && fields[FIELD_FILE].size;
    char *file = alloc_printf("%s%s%s", has_folder ? fields[FIELD_DIR].data : "",
                              has_folder ? "/" : "", buffer_text(&fields[FIELD_FILE]));
    struct valgrind_frame frame = reader->frame;
    frame.function = buffer_text(&fields[FIELD_FN]);
    frame.object = buffer_text(&fields[FIELD_OBJ]);
    frame.file = file;
    bool ok = valgrind_log_add_frame(reader->log, &reader->loss, &frame, reader->err);
    free(file);
    return ok;
}

static bool end_error(struct elements *reader)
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

static bool end_within_error(struct elements *reader, const char *name, const char *text)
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

static bool end_element(struct elements *reader, const char *name, const char *text)
{
    struct valgrind_process *process = reader->process;
    uint64_t pid = 0;
    if (reader->in_error)
        return end_within_error(reader, name, text);
    if (!process)
        return true;
    if (reader->depth == 1 || is(name, ELEMENT_END)) {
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
            profile_add_string(reader->log->job->profile, buffer_text(&reader->command));
    } else if (reader->in_argv) {
        buffer_printf(&reader->command, "%s%s", reader->command.size ? " " : "", text);
    } else if (is(text, "--show-leak-kinds=all") || is(text, "--show-reachable=yes")) {
        process->lists_all_kinds = true;
    }
    return true;
}

bool elements_end(struct elements *reader, const char *name, const char *text)
{
    bool ok = end_element(reader, name, text);
    reader->depth--;
    return ok;
}
