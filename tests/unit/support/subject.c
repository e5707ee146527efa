#include "subject.h"

#include "base/alloc.h"

#include <fcntl.h>
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

const char *subject_fixture(const char *name)
{
    static char path[PATH_MAX];
    const char *build = getenv("BUILD");
    snprintf(path, sizeof path, "%s/tests/fixtures/symbols/%s", build ? build : "build", name);
    if (access(path, R_OK) != 0) {
        const char *ci = getenv("CI");
        print_message("%s was not built: it needs clang, lld, musl-tools, dwz or xz\n", name);
        assert_false(ci && strcmp(ci, "true") == 0);
        skip();
    }
    return path;
}

void subject_install(const char *name, const char *path)
{
    struct buffer bytes = { 0 };
    assert_true(buffer_load(&bytes, subject_fixture(name)));
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
    assert_int_equal(write(fd, bytes.data, bytes.size), bytes.size);
    close(fd);
    buffer_clear(&bytes);
}

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct subject *subject = context;
    return pread(subject->memory_fd, bytes, size, (off_t)address) == (ssize_t)size;
}

static void become_subject(const char *program, struct subject_options options, int in, int out)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(in, STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    if (options.preload)
        setenv("LD_PRELOAD", subject_fixture(options.preload), 1);
    if (options.stop_at_exec)
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    if (options.linker)
        execl(options.linker, options.linker, program, NULL);
    else
        execl(program, program, NULL);
    _exit(127);
}

struct subject *subject_start(const char *name, struct subject_options options)
{
    char program[PATH_MAX];
    snprintf(program, sizeof program, "%s", subject_fixture(name));
    unsetenv("DEBUGINFOD_URLS");
    int in[2], out[2];
    assert_int_equal(pipe2(in, O_CLOEXEC), 0);
    assert_int_equal(pipe2(out, O_CLOEXEC), 0);
    pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0)
        become_subject(program, options, in[0], out[1]);
    close(in[0]);
    close(out[1]);

    struct subject *subject = alloc_zeroed(1, sizeof *subject);
    subject->pid = pid;
    subject->questions = fdopen(in[1], "w");
    subject->answers = fdopen(out[0], "r");
    if (options.stop_at_exec)
        assert_int_equal(waitpid(pid, NULL, 0), pid);
    else
        subject_ask(subject, "work", "");

    snprintf(program, sizeof program, "/proc/%d/mem", (int)pid);
    subject->memory_fd = open(program, O_RDONLY | O_CLOEXEC);
    subject->memory = (struct memory){ read_memory, subject };
    subject->catalogue = catalogue_create();
    subject->space = space_create(subject->catalogue);
    subject->symboliser = symboliser_create();
    subject_refresh(subject);
    return subject;
}

void subject_kill(struct subject *subject)
{
    if (subject->pid > 0) {
        kill(subject->pid, SIGKILL);
        waitpid(subject->pid, NULL, 0);
    }
    subject->pid = 0;
}

void subject_destroy(struct subject *subject)
{
    subject_kill(subject);
    fclose(subject->questions);
    fclose(subject->answers);
    close(subject->memory_fd);
    entry_points_clear(&subject->found);
    buffer_clear(&subject->text);
    symboliser_destroy(subject->symboliser);
    space_destroy(subject->space);
    catalogue_destroy(subject->catalogue);
    free(subject);
}

void subject_refresh(struct subject *subject)
{
    struct error err;
    if (!space_refresh(subject->space, subject->pid, &subject->memory, &err))
        fail_msg("%s", err.message);
}

uint64_t subject_ask(struct subject *subject, const char *verb, const char *object)
{
    char line[64] = "";
    fprintf(subject->questions, "%s %s\n", verb, object);
    fflush(subject->questions);
    assert_non_null(fgets(line, sizeof line, subject->answers));
    uint64_t answer = strtoull(line, NULL, 16);
    assert_int_not_equal(answer, 0);
    return answer;
}

void subject_load(struct subject *subject, const char *name)
{
    subject_ask(subject, "open", subject_fixture(name));
    subject_refresh(subject);
}

const struct loaded_module *subject_module(struct subject *subject, const char *name)
{
    size_t count;
    const struct loaded_module *modules = space_modules(subject->space, &count);
    size_t at = 0;
    while (at < count && strcmp(module_name(modules[at].module), name) != 0)
        at++;
    if (at == count)
        fail_msg("%s is not loaded", name);
    return &modules[at];
}

size_t subject_resolve(struct subject *subject, const char *what)
{
    struct error err;
    if (!resolve_function(subject->space, &subject->memory, what, &subject->found, &err))
        fail_msg("%s: %s", what, err.message);
    return subject->found.count;
}

uint64_t subject_resolve_one(struct subject *subject, const char *what)
{
    if (subject_resolve(subject, what) != 1)
        fail_msg("%s has %zu entry points", what, subject->found.count);
    return subject->found.items[0].address;
}

const char *subject_name(struct subject *subject, uint64_t address, bool is_exact)
{
    struct raw_frame frame = space_frame(subject->space, address, is_exact);
    assert_non_null(frame.module);
    size_t count;
    const struct named_frame *frames = symboliser_name(subject->symboliser, &frame, &count);
    buffer_reset(&subject->text);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(frames[i].is_inlined, i + 1 < count);
        buffer_printf(&subject->text, "%s%s", i ? " < " : "", frames[i].name);
    }
    return buffer_text(&subject->text);
}
