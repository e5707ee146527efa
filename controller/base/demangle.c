#include "base/demangle.h"

#include "base/buffer.h"

#include <setjmp.h>
#include <string.h>

/* Without this, libiberty.h declares a basename() that conflicts with the C library's. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

typedef int demangler(const char *name, int options, demangle_callbackref add, void *context);

struct output {
    struct buffer *text;
    jmp_buf when_full;
};

/* Twenty bytes can stand for terabytes, and a callback has no other way to stop the demangler. */
static void add(const char *bytes, size_t size, void *context)
{
    struct output *output = context;
    if (size > DEMANGLE_MOST_BYTES - output->text->size)
        longjmp(output->when_full, 1);
    buffer_add(output->text, bytes, size);
}

static bool try_with(demangler *run, const char *name, int options, struct buffer *text)
{
    struct output output = { .text = text };
    buffer_reset(text);
    if (setjmp(output.when_full))
        return false;
    return run(name, options, add, &output) && text->size;
}

char *demangle(const char *name, bool with_parameters)
{
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
        return NULL;
    int options = with_parameters ? DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP : DMGL_ANSI;
    struct buffer text = { 0 };
    /* Rust comes first, since its older names are valid C++ too. */
    if (try_with(rust_demangle_callback, name, DMGL_NO_OPTS, &text) ||
        try_with(cplus_demangle_v3_callback, name, options, &text))
        demangle_remove_tags(text.data);
    else
        buffer_clear(&text);
    return text.data;
}

void demangle_remove_tags(char *name)
{
    char *to = name;
    for (const char *at = name; *at;) {
        size_t length = strncmp(at, "[abi:", 5) == 0 ? 1 + strcspn(at + 1, "[]") : 0;
        if (length && at[length] == ']')
            at += length + 1;
        else
            *to++ = *at++;
    }
    *to = '\0';
}
