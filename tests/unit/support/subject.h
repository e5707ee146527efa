/* A running program from tests/fixtures/symbols/, with a space that follows it. */
#ifndef SUPPORT_SUBJECT_H
#define SUPPORT_SUBJECT_H

#include "symbols/resolve.h"
#include "symbols/symboliser.h"

#include <stdio.h>

struct subject {
    pid_t pid;
    FILE *questions, *answers;
    int memory_fd;
    struct memory memory;
    struct catalogue *catalogue;
    struct space *space;
    struct symboliser *symboliser;
    struct entry_points found; /* by the last subject_resolve() */
    struct buffer text;        /* the last string that a function here returned */
};

/* The path of a fixture, valid until the next call. Skips the test if it was not built. */
const char *subject_fixture(const char *name);

/* Copy a fixture to PATH, replacing any file there and leaving that file's contents alone. */
void subject_install(const char *name, const char *path);

struct subject_options {
    const char *linker;  /* run the program as its argument */
    const char *preload; /* a fixture */
    bool stop_at_exec;   /* and stay traced */
};

struct subject *subject_start(const char *name, struct subject_options options);

/* End the process, and keep what is known of it. */
void subject_kill(struct subject *subject);
void subject_destroy(struct subject *subject);

void subject_refresh(struct subject *subject);

/* Send one of subject.c's commands, and return its answer. */
uint64_t subject_ask(struct subject *subject, const char *verb, const char *object);

/* Load a fixture as a plug-in, and refresh. */
void subject_load(struct subject *subject, const char *name);

/* The loaded module with this file name, which must be there. */
const struct loaded_module *subject_module(struct subject *subject, const char *name);

/* How many entry points WHAT means. */
size_t subject_resolve(struct subject *subject, const char *what);

/* The address of the only entry point that WHAT means. */
uint64_t subject_resolve_one(struct subject *subject, const char *what);

/* The names of the frames at ADDRESS, innermost first, joined by " < ". */
const char *subject_name(struct subject *subject, uint64_t address, bool is_exact);

#endif
