/* Memcheck's text. Lines mean little once a log has been through mail, so this looks for the
 * phrases that matter wherever they are, and passes over all else. */
#include "base/alloc.h"
#include "import/valgrind_mail.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TEXT ((size_t)1 << 30)
#define LONGEST_PLACE 8192 /* a frame's "(file:line)" or "(in path)" */

struct reader {
    struct valgrind_log log;
    struct mail mail;
    struct cursor cursor;
    struct map places;                /* of the processes, by pid */
    struct valgrind_process *process; /* the one that wrote the current line */
    const char *line_start;           /* past the last marker and its gap */
    bool has_banner;
    bool is_memcheck;
    struct buffer scratch;
    struct error *err;
};

static bool add_process(struct reader *reader, uint32_t pid)
{
    map_put(&reader->places, pid, reader->log.count);
    reader->process = valgrind_log_add_process(&reader->log, pid);
    return reader->process ||
           error_set(reader->err, "there are more than %d processes", VALGRIND_MAX_PROCESSES);
}

static bool take_marker(struct reader *reader, uint32_t pid)
{
    uint64_t place = 0;
    if (map_get(&reader->places, pid, &place)) {
        reader->process = reader->log.processes[place];
    } else if (!reader->process->pid) { /* what came before the first marker */
        reader->process->pid = pid;
        map_put(&reader->places, pid, reader->log.count - 1);
    } else if (add_process(reader, pid)) {
        reader->process->is_forked = reader->has_banner;
    } else {
        return false;
    }
    scan_gap(&reader->cursor);
    reader->line_start = reader->cursor.at;
    struct cursor next = reader->cursor;
    if (scan_marker(&next, &pid))
        reader->process->takes_frames = false;
    return true;
}

/* Whether something else starts at CURSOR, so that the text before it is at an end. */
static bool is_boundary(struct cursor cursor)
{
    uint32_t pid = 0;
    uint64_t address = 0;
    struct loss loss = { 0 };
    return !*cursor.at || scan_marker(&cursor, &pid) || scan_address(&cursor, &address) ||
           (isdigit((unsigned char)*cursor.at) && strchr(" \n", cursor.at[-1]) &&
            scan_heading(&cursor, &loss));
}

/* If TEXT is "(in OBJECT)" or "(FILE:LINE)", put that in FRAME, which then points into it. */
static bool split_place(char *text, struct valgrind_frame *frame)
{
    size_t end = strlen(text) - 1;
    size_t digits = end;
    while (digits && isdigit((unsigned char)text[digits - 1]))
        digits--;
    if (strncmp(text, "(in ", 4) == 0 || strncmp(text, "(in/", 4) == 0) {
        frame->object = text + 3 + (text[3] == ' ');
        text[end] = '\0';
    } else if (digits > 2 && digits < end && end - digits < 10 && text[digits - 1] == ':') {
        frame->line = (uint32_t)strtoul(text + digits, NULL, 10);
        frame->file = text + 1;
        text[digits - 1] = '\0';
    } else {
        return false;
    }
    return true;
}

/* Move past a frame's function and place, and return where the function ends. */
static const char *find_place(struct reader *reader, struct valgrind_frame *frame)
{
    struct cursor *cursor = &reader->cursor;
    struct cursor open = *cursor;
    const char *first = cursor->at;
    const char *line_end = NULL;
    size_t depth = 0;
    struct cursor next = *cursor;
    if (scan_words(&next, "???") && !scan_words(&next, "("))
        return first;
    for (; !is_boundary(*cursor); cursor->at++) {
        char each = *cursor->at;
        if (each == '\n' && !line_end && cursor->at - first > 1)
            line_end = cursor->at;
        if (each == '(' && !depth++)
            open = *cursor;
        if (each != ')' || !depth || --depth || cursor->at - open.at > LONGEST_PLACE)
            continue;
        open.cuts_words = true; /* as few paths have spaces */
        mail_unwrap(&open, cursor->at + 1, &reader->scratch);
        if (split_place(reader->scratch.data, frame)) {
            cursor->at++;
            return open.at;
        }
    }
    reader->log.is_cut = reader->log.is_cut || (depth && !*cursor->at);
    /* With no place to end it, a name that prose or a summary follows ends with its line. */
    if (line_end && *cursor->at != '=' && *cursor->at != 'b')
        cursor->at = line_end;
    return depth && open.at < cursor->at ? open.at : cursor->at;
}

static bool take_frame(struct reader *reader, bool is_first, uint64_t address)
{
    struct valgrind_process *process = reader->process;
    struct loss *loss = process->takes_frames ? &process->losses[process->loss_count - 1] : NULL;
    reader->is_memcheck = reader->is_memcheck || process->pid;
    if (!loss || (is_first && loss->depth)) {
        process->takes_frames = false;
        return true;
    }
    struct valgrind_frame frame = { .address = address, .file = "", .object = "" };
    struct cursor start = reader->cursor;
    struct buffer function = { 0 };
    mail_unwrap(&start, find_place(reader, &frame), &function);
    frame.function = strncmp(buffer_text(&function), "???", 3) == 0 ? "" : buffer_text(&function);
    bool ok = valgrind_log_add_frame(&reader->log, loss, &frame, reader->err);
    buffer_clear(&function);
    return ok;
}

static bool take_command(struct reader *reader)
{
    struct cursor start = reader->cursor;
    while (!is_boundary(reader->cursor) && strncmp(reader->cursor.at, "\n\n", 2) != 0)
        reader->cursor.at++;
    mail_unwrap(&start, reader->cursor.at, &reader->scratch);
    uint32_t command = profile_add_string(reader->log.job->profile, buffer_text(&reader->scratch));
    /* In containers, one run after another has the same pid. */
    if (reader->process->has_ended && reader->process->command &&
        reader->process->command != command && !add_process(reader, reader->process->pid))
        return false;
    reader->process->command = command;
    reader->process->has_banner = true;
    return true;
}

/* A line of the LEAK SUMMARY, or the end of a heading whose start made no sense. */
static bool take_kind(struct reader *reader)
{
    struct cursor next = reader->cursor;
    struct loss loss = { 0 };
    uint32_t pid = 0;
    uint64_t address = 0;
    if (scan_heading_end(&next, &loss)) {
        scan_gap(&next);
        scan_marker(&next, &pid);
        scan_gap(&next);
        return !scan_address(&next, &address) ||
               error_set(reader->err,
                         "loss record %" PRIu64 " has no sound count of bytes and blocks",
                         loss.number);
    }
    struct leak_search *search = valgrind_log_search(reader->process);
    next.cuts_words = true;
    if (search->has_summary && scan_kind(&next, &loss.kind) && scan_words(&next, ":") &&
        scan_amounts(&next, &loss)) {
        search->summary.bytes[loss.kind] = loss.direct;
        search->summary.blocks[loss.kind] = loss.blocks;
        search->is_delta = loss.is_delta;
        if (loss.kind == LEAK_REACHABLE && search->is_at_exit)
            reader->process->has_ended = true;
        reader->cursor.at = next.at;
    }
    return true;
}

static void take_summary(struct valgrind_process *process)
{
    if (valgrind_log_search(process)->has_summary)
        valgrind_log_begin_search(process);
    valgrind_log_search(process)->has_summary = true;
}

/* Returns whether there was one. */
static bool take_title(struct reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    struct valgrind_process *process = reader->process;
    if (scan_words(cursor, "Memcheck, a memory error detector")) {
        reader->has_banner = process->has_banner = true;
        process->is_forked = false;
    } else if (scan_words(cursor, "HEAP SUMMARY:")) {
        valgrind_log_begin_search(process)->is_at_exit = true;
    } else if (scan_words(cursor, "LEAK SUMMARY:")) {
        take_summary(process);
    } else if (scan_words(cursor, "All heap blocks were freed")) {
        take_summary(process);
        process->has_ended = true;
    } else if (scan_words(cursor, "ERROR SUMMARY:")) {
        process->has_ended = true;
    } else {
        return false;
    }
    process->takes_frames = false;
    reader->is_memcheck = true;
    return true;
}

static bool check_tool(struct reader *reader)
{
    static const char *const others[] = { "Helgrind,",   "drd,",  "Massif,",   "Callgrind,",
                                          "Cachegrind,", "DHAT,", "Nulgrind,", "Lackey," };
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct cursor next = reader->cursor;
        if (scan_words(&next, others[i]) && (scan_words(&next, "a") || scan_words(&next, "the")))
            return error_set(reader->err,
                             "this log is from Valgrind's %s and only Memcheck's has "
                             "leaks; use --tool=memcheck --leak-check=full",
                             others[i]);
    }
    return true;
}

static bool take_heading(struct reader *reader)
{
    struct cursor next = reader->cursor;
    struct loss loss = { 0 };
    /* Right after a marker, nothing but the count can be what a line break cuts in two. */
    next.cuts_words = next.cuts_words || next.at == reader->line_start;
    struct cursor whole = next;
    if (!scan_amounts(&whole, &loss))
        return false;
    whole.cuts_words = reader->cursor.cuts_words;
    if (!scan_words(&whole, "are") || !scan_heading_end(&whole, &loss))
        return false;
    valgrind_log_add_loss(reader->process, &loss);
    reader->process->takes_frames = reader->is_memcheck = true;
    reader->cursor.at = whole.at;
    return true;
}

/* Take what is at the cursor, which starts a word. */
static bool take_word(struct reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    const char *start = cursor->at;
    uint64_t address = 0;
    if (isdigit((unsigned char)*start)) {
        take_heading(reader);
        return true;
    }
    if (scan_address(cursor, &address))
        return take_frame(reader, *start == 'a', address);
    if (start == reader->line_start && scan_words(cursor, "Command:"))
        return take_command(reader);
    if (start == reader->line_start && !check_tool(reader))
        return false;
    if (isupper((unsigned char)*start) && take_title(reader))
        return true;
    return !strchr("dips", *start) || take_kind(reader);
}

static bool starts_word(const struct reader *reader)
{
    const char *at = reader->cursor.at;
    if (!isalnum((unsigned char)*at))
        return false;
    return at == reader->mail.text.data || at == reader->line_start ||
           !(isalnum((unsigned char)at[-1]) || strchr(",.-+_'", at[-1]));
}

static bool parse(struct reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    bool ok = add_process(reader, 0);
    while (ok && *cursor->at) {
        const char *start = cursor->at;
        uint32_t pid = 0;
        if (scan_marker(cursor, &pid))
            ok = take_marker(reader, pid);
        else if (starts_word(reader))
            ok = take_word(reader);
        cursor->at += cursor->at == start;
    }
    if (ok)
        return true;
    size_t line = 1;
    for (const char *at = reader->mail.text.data; at < cursor->at; at++)
        line += *at == '\n';
    return error_wrap(reader->err, "cannot read %.500s: line %zu",
                      source_name(reader->log.job->source), line);
}

static bool load(struct reader *reader, struct source *source)
{
    mail_begin(&reader->mail, source_head(source));
    struct span line;
    enum source_result result = SOURCE_DATA;
    while ((result = source_line(source, &line, reader->err)) == SOURCE_DATA) {
        mail_add_line(&reader->mail, line);
        if (reader->mail.text.size > MAX_TEXT)
            return error_set(reader->err,
                             "cannot read %.500s: line %" PRIu64
                             ": the text is longer than 1 GiB; use XML",
                             source_name(source), source_line_number(source));
    }
    reader->cursor = mail_cursor(&reader->mail);
    reader->log.is_cut = result == SOURCE_END && source_was_cut(source);
    return result == SOURCE_END;
}

static bool is_unfinished(const struct valgrind_log *log)
{
    for (size_t i = 0; i < log->count; i++) {
        const struct valgrind_process *process = log->processes[i];
        bool has_begun =
            process->has_banner || process->searches[process->search_count - 1].is_at_exit;
        if (has_begun && !process->has_ended)
            return true;
    }
    return false;
}

static bool read_text(struct import_job *job, struct error *err)
{
    struct reader reader = { .log = { .job = job }, .err = err };
    bool ok = load(&reader, job->source) && parse(&reader);
    mail_clear(&reader.mail);
    if (ok && !reader.is_memcheck)
        ok = error_set(err, "%.500s has lines like Valgrind's, but no part of a Memcheck log",
                       source_name(job->source));
    if (ok) {
        reader.log.is_cut = reader.log.is_cut || is_unfinished(&reader.log);
        valgrind_log_finish(&reader.log, import_valgrind_text.name);
    }
    valgrind_log_clear(&reader.log);
    map_clear(&reader.places);
    buffer_clear(&reader.scratch);
    return ok;
}

static bool has_marker(const char *text)
{
    uint32_t pid = 0;
    for (const char *at = strstr(text, "=="); at; at = strstr(at + 1, "==")) {
        if ((at == text || strchr(" \t\r\n>", at[-1])) &&
            scan_marker(&(struct cursor){ .at = at }, &pid))
            return true;
    }
    return false;
}

static bool recognise(struct span head)
{
    char *text = alloc_zeroed(head.size + 1, 1);
    size_t size = 0;
    for (size_t i = 0; i < head.size; i++) {
        if (head.at[i] > ' ' && head.at[i] < 0x7f && !strchr(">|=", head.at[i]))
            text[size++] = head.at[i];
    }
    bool found = strstr(text, "lostinlossrecord") || strstr(text, "reachableinlossrecord") ||
                 strstr(text, "LEAKSUMMARY:") || strstr(text, "HEAPSUMMARY:");
    memcpy(text, head.at, head.size);
    found = found || has_marker(text);
    free(text);
    return found;
}

const struct import_format import_valgrind_text = { "valgrind-text", recognise, read_text };
