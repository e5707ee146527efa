#include "gdb/gdb.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "target/status.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_PATIENCE (10 * SECOND)

/* A gdb that is using the CPU is reading symbols, and gets this many times the patience. */
#define BUSY_ROUNDS 30

struct gdb {
    struct gdb_setup setup;
    struct gdb_child child;
    struct mi_parser *parser;
    uint64_t patience;
    bool has_answered; /* at least once */
    bool has_lost_target;
    bool is_broken;
    struct error breakage;

    uint64_t token;
    bool is_waiting;
    bool is_refused;
    struct mi_value *results;
    struct buffer console;
    char stray_line[200]; /* the last that was not MI, which may say why gdb died */

    bool expects_condition_error;
    char *condition_error;
    struct gdb_stop *stops;
    size_t first_stop, stop_count, stop_capacity;
};

static void queue_stop(struct gdb *gdb, struct gdb_stop stop)
{
    if (gdb->first_stop && gdb->first_stop + gdb->stop_count == gdb->stop_capacity) {
        memmove(gdb->stops, gdb->stops + gdb->first_stop, gdb->stop_count * sizeof stop);
        gdb->first_stop = 0;
    }
    size_t at = gdb->first_stop + gdb->stop_count++;
    gdb->stops = alloc_grow(gdb->stops, &gdb->stop_capacity, at + 1, sizeof stop);
    gdb->stops[at] = stop;
}

/* gdb stops when it cannot test a condition, and only its log says so: a heading, then the cause.
 */
static void watch_log(struct gdb *gdb, const char *text)
{
    bool is_heading = strncmp(text, "Error in testing ", 17) == 0;
    if (is_heading || (gdb->expects_condition_error && *text != '\n')) {
        free(gdb->condition_error);
        gdb->condition_error = alloc_substring(text, strcspn(text, "\n"));
        gdb->expects_condition_error = is_heading;
    }
}

static void on_stopped(struct gdb *gdb, const struct mi_value *results)
{
    const char *reason = mi_find_text(results, "reason");
    if (reason && strncmp(reason, "exited", 6) == 0)
        queue_stop(gdb, (struct gdb_stop){ .has_ended = true });
    else
        queue_stop(gdb, (struct gdb_stop){ .results = alloc_checked(mi_copy(results)),
                                           .condition_error = gdb->condition_error });
    if (!gdb->stops[gdb->first_stop + gdb->stop_count - 1].has_ended)
        gdb->condition_error = NULL;
}

static void on_record(const struct mi_record *record, void *context)
{
    struct gdb *gdb = context;
    if (gdb->setup.log && record->kind != MI_PROMPT)
        gdb->setup.log("<-", record->text);
    if (record->kind == MI_RESULT && record->has_token && record->token == gdb->token) {
        free(gdb->results);
        gdb->results = alloc_checked(mi_copy(record->results));
        gdb->is_refused = strcmp(record->class_name, "error") == 0;
        gdb->is_waiting = false;
        gdb->has_answered = true;
    } else if (record->kind == MI_EXEC && strcmp(record->class_name, "stopped") == 0) {
        on_stopped(gdb, record->results);
    } else if (record->kind == MI_NOTIFY && strncmp(record->class_name, "thread-group-", 13) == 0) {
        gdb->has_lost_target = strcmp(record->class_name, "thread-group-exited") == 0;
    } else if (record->kind == MI_CONSOLE && gdb->is_waiting) {
        buffer_add(&gdb->console, record->text, record->length);
    } else if (record->kind == MI_LOG) {
        watch_log(gdb, record->text);
    } else if (record->kind == MI_OTHER && record->length) {
        (void)snprintf(gdb->stray_line, sizeof gdb->stray_line, "%s", record->text);
    }
}

static bool give_up(struct gdb *gdb, struct error *err)
{
    gdb->is_broken = true;
    gdb->breakage = *err;
    return false;
}

static bool report_death(struct gdb *gdb, struct error *err)
{
    const char *path = gdb->setup.path;
    bool is_reaped = gdb_child_reap(&gdb->child, 100 * MILLISECOND);
    int status = gdb->child.wait_status;
    const char *colon = *gdb->stray_line ? ": " : "";
    if (!is_reaped)
        error_set(err, "gdb (%s) closed its output%s%s", path, colon, gdb->stray_line);
    else if (WIFSIGNALED(status))
        error_set(err, "gdb (%s) died of signal %d (%s)", path, WTERMSIG(status),
                  strsignal(WTERMSIG(status)));
    else
        error_set(err, "gdb (%s) exited unexpectedly with status %d%s%s", path, WEXITSTATUS(status),
                  colon, gdb->stray_line);
    return give_up(gdb, err);
}

/* One round of reading, and of writing what is left of *UNSENT. */
static bool exchange(struct gdb *gdb, const char **unsent, uint64_t deadline, struct error *err)
{
    if (gdb->is_broken) {
        *err = gdb->breakage;
        return false;
    }
    if (**unsent) {
        ssize_t sent = write(gdb->child.input, *unsent, strlen(*unsent));
        if (sent > 0)
            *unsent += sent;
        else if (errno != EAGAIN) /* its last words are still to be read */
            *unsent = "";
    }
    struct pollfd fds[] = { { .fd = gdb->child.output, .events = POLLIN },
                            { .fd = gdb->setup.cancel_fd, .events = POLLIN },
                            { .fd = **unsent ? gdb->child.input : -1, .events = POLLOUT } };
    poll(fds, COUNT_OF(fds), clock_timeout(deadline));
    if (fds[1].revents) {
        error_set(err, "interrupted before sampling began");
        return give_up(gdb, err);
    }
    if (!fds[0].revents)
        return true;
    char bytes[65536];
    ssize_t got = read(gdb->child.output, bytes, sizeof bytes);
    if (got == 0)
        return report_death(gdb, err);
    if (got > 0 && !mi_parser_push(gdb->parser, bytes, (size_t)got))
        alloc_checked(NULL);
    return true;
}

bool gdb_receive(struct gdb *gdb, uint64_t deadline, struct error *err)
{
    const char *nothing = "";
    return exchange(gdb, &nothing, deadline, err);
}

static bool await_answer(struct gdb *gdb, const char *line, struct error *err)
{
    uint64_t deadline = clock_now() + gdb->patience;
    uint64_t busy = 0;
    for (int round = 1; gdb->is_waiting;) {
        if (!exchange(gdb, &line, deadline, err))
            return false;
        if (!gdb->is_waiting || clock_now() < deadline)
            continue;
        uint64_t before = busy;
        busy = status_busy_time(gdb->child.pid);
        if (!gdb->has_answered || round == BUSY_ROUNDS || busy - before < gdb->patience / 4) {
            error_set(err,
                      "gdb (%s) hangs: it did not answer within %.3g s; try another with --gdb, "
                      "or raise BPSAMPLE_GDB_TIMEOUT",
                      gdb->setup.path, (double)gdb->patience / SECOND * round);
            return give_up(gdb, err);
        }
        round++;
        deadline = clock_now() + gdb->patience;
    }
    return true;
}

bool gdb_command(struct gdb *gdb, struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *command = alloc_vprintf(format, args);
    va_end(args);
    char *line = alloc_printf("%" PRIu64 "%s\n", ++gdb->token, command);
    free(command);
    if (gdb->setup.log)
        gdb->setup.log("->", line);
    buffer_reset(&gdb->console);
    gdb->is_waiting = true;
    bool answered = await_answer(gdb, line, err);
    gdb->is_waiting = false;
    free(line);
    if (!answered || !gdb->is_refused)
        return answered;
    const char *words = mi_find_text(gdb->results, "msg");
    size_t length = words ? strlen(words) : 0;
    while (length && strchr(".\n", words[length - 1]))
        length--;
    return error_set(err, "%.*s", (int)length, words ? words : "");
}

bool gdb_script(struct gdb *gdb, const struct buffer *script, const struct buffer *data,
                struct error *err)
{
    if (gdb->is_broken) {
        *err = gdb->breakage;
        return false;
    }
    if (gdb->setup.log)
        gdb->setup.log("script:", buffer_text(script));
    /* A script that resumes the target is answered with ^running, and not again at its end. So it
     * ends by leaving a mark, and the next command, which gdb reads only then, looks for that. */
    uint64_t mark = gdb->token;
    char *text = alloc_printf("%sset var $bp_finished = %" PRIu64 "\n", buffer_text(script), mark);
    bool ok = gdb_child_write_file(&gdb->child, GDB_SCRIPT, text, strlen(text), err) &&
              (!data || gdb_child_write_file(&gdb->child, GDB_DATA, data->data, data->size, err)) &&
              gdb_command(gdb, err, "source " GDB_SCRIPT_PATH) &&
              gdb_command(gdb, err, "-data-evaluate-expression $bp_finished==%" PRIu64, mark);
    free(text);
    const char *value = ok ? mi_find_text(gdb->results, "value") : NULL;
    return ok && ((value && strcmp(value, "1") == 0) || error_set(err, "gdb gave up on a script"));
}

static uint64_t choose_patience(void)
{
    const char *text = getenv("BPSAMPLE_GDB_TIMEOUT");
    double seconds = text ? strtod(text, NULL) : 0;
    return seconds > 0 && seconds < 1e6 ? (uint64_t)(seconds * SECOND) : DEFAULT_PATIENCE;
}

struct gdb *gdb_create(const struct gdb_setup *setup, struct error *err)
{
    struct gdb *gdb = alloc_zeroed(1, sizeof *gdb);
    gdb->setup = *setup;
    gdb->patience = choose_patience();
    gdb->parser = alloc_checked(mi_parser_create(NULL, on_record, gdb));
    if (gdb_child_start(&gdb->child, setup->path, err) &&
        gdb_command(gdb, err, "-gdb-set confirm off") &&
        gdb_command(gdb, err, "-data-evaluate-expression $bp_finished=0"))
        return gdb;
    gdb->setup.target = 0;
    gdb_destroy(gdb);
    return NULL;
}

bool gdb_destroy(struct gdb *gdb)
{
    if (!gdb)
        return true;
    bool ended = gdb_child_end(&gdb->child, gdb->setup.target, gdb->patience);
    for (struct gdb_stop stop; gdb_take_stop(gdb, &stop);)
        gdb_stop_clear(&stop);
    mi_parser_destroy(gdb->parser);
    buffer_clear(&gdb->console);
    free(gdb->condition_error);
    free(gdb->results);
    free(gdb->stops);
    free(gdb);
    return ended;
}

void gdb_abandon(struct gdb *gdb)
{
    gdb->child.pid = 0;
    gdb_destroy(gdb);
}

void gdb_pipes(const struct gdb *gdb, int pipes[2])
{
    pipes[0] = gdb->child.output;
    pipes[1] = gdb->child.input;
}

void gdb_inherit(struct gdb *gdb)
{
    gdb->setup.log = NULL;
    gdb->setup.cancel_fd = -1;
    gdb->patience = UINT64_MAX / 2;
    gdb->token += UINT32_MAX; /* past any that the parent has used since the fork */
}

bool gdb_has_lost_target(const struct gdb *gdb)
{
    return gdb->has_lost_target;
}

void gdb_commit(struct gdb *gdb)
{
    gdb->setup.cancel_fd = -1;
}

void gdb_retarget(struct gdb *gdb, pid_t target)
{
    gdb->setup.target = target;
}

bool gdb_is_broken(const struct gdb *gdb)
{
    return gdb->is_broken;
}

pid_t gdb_pid(const struct gdb *gdb)
{
    return gdb->child.pid;
}

int gdb_fd(const struct gdb *gdb)
{
    return gdb->child.output;
}

uint64_t gdb_patience(const struct gdb *gdb)
{
    return gdb->patience;
}

const struct mi_value *gdb_results(const struct gdb *gdb)
{
    return gdb->results;
}

const char *gdb_console(const struct gdb *gdb)
{
    return buffer_text(&gdb->console);
}

char *gdb_quote(const char *text)
{
    struct buffer quoted = { 0 };
    buffer_add(&quoted, "\"", 1);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at == 0x7f)
            buffer_printf(&quoted, "\\%03o", *at);
        else
            buffer_printf(&quoted, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
    buffer_add(&quoted, "\"", 1);
    return quoted.data;
}

size_t gdb_stop_count(const struct gdb *gdb)
{
    return gdb->stop_count;
}

bool gdb_take_stop(struct gdb *gdb, struct gdb_stop *stop)
{
    if (!gdb->stop_count)
        return false;
    *stop = gdb->stops[gdb->first_stop++];
    gdb->stop_count--;
    return true;
}

void gdb_stop_clear(struct gdb_stop *stop)
{
    free(stop->results);
    free(stop->condition_error);
    *stop = (struct gdb_stop){ 0 };
}
