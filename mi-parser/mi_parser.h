/* A push parser for the output of gdb's machine interface (GDB/MI): bytes in, one record a line
 * out.
 *
 * It does no I/O, has no globals, and takes time linear in its input. It knows MI's syntax and
 * nothing of what the records mean. */
#ifndef MI_PARSER_H
#define MI_PARSER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MI_DEFAULT_MAX_LINE ((size_t)16 << 20)
#define MI_DEFAULT_MAX_DEPTH 128
#define MI_DEPTH_CEILING 1024 /* a larger max_depth is lowered to this, to bound the stack */
#define MI_KEPT_PREFIX 256    /* how much of an over-long line its MI_INVALID record shows */

enum mi_value_kind {
    MI_STRING,
    MI_TUPLE, /* {...} */
    MI_LIST,  /* [...] */
};

/* Children keep their order, because names repeat and are sometimes missing. */
struct mi_value {
    enum mi_value_kind kind;
    const char *name;             /* NULL if it has none */
    const char *text;             /* MI_STRING: unescaped and NUL-terminated; otherwise NULL */
    size_t length;                /* of TEXT, which may hold NULs of its own */
    const struct mi_value *first; /* MI_TUPLE, MI_LIST: the first child, or NULL */
    const struct mi_value *next;  /* the next sibling, or NULL */
};

enum mi_record_kind {
    MI_RESULT,  /* ^ */
    MI_EXEC,    /* * */
    MI_STATUS,  /* + */
    MI_NOTIFY,  /* = */
    MI_CONSOLE, /* ~ */
    MI_TARGET,  /* @ */
    MI_LOG,     /* & */
    MI_PROMPT,  /* (gdb) */
    MI_OTHER,   /* a line that is not MI, such as the output of a program that shares gdb's */
    MI_INVALID, /* a line that starts like MI and is malformed, or is beyond a limit */
};

struct mi_record {
    enum mi_record_kind kind;
    bool has_token;
    uint64_t token;
    const char *class_name;         /* the first four kinds: "done", "stopped"...; otherwise NULL */
    const struct mi_value *results; /* the first four kinds: a tuple, maybe empty; otherwise NULL */
    const char *text;               /* a stream's unescaped text; otherwise the line as it came */
    size_t length;                  /* of TEXT, which is NUL-terminated too */
    const char *problem;            /* MI_INVALID: what is wrong; otherwise NULL */
};

/* A zero field stands for its default. */
struct mi_limits {
    size_t max_line;
    size_t max_depth;
};

/* RECORD and all it points to belong to the parser, and last until the callback returns.
 * The callback must not call into the same parser. */
typedef void mi_callback(const struct mi_record *record, void *context);

struct mi_parser;

/* LIMITS may be NULL. Returns NULL when out of memory. */
struct mi_parser *mi_parser_create(const struct mi_limits *limits, mi_callback *callback,
                                   void *context);
void mi_parser_destroy(struct mi_parser *parser);

/* Take the next SIZE bytes, cut anywhere, and call back once for each line that they complete.
 * Returns false if a line was dropped for lack of memory; the parser stays usable. */
bool mi_parser_push(struct mi_parser *parser, const void *bytes, size_t size);

/* At the end of the input: deliver a last line that has no line end. */
bool mi_parser_finish(struct mi_parser *parser);

/* The first child of PARENT with this name, or NULL. PARENT may be NULL, so calls can be nested. */
const struct mi_value *mi_find(const struct mi_value *parent, const char *name);

/* The text of that child, or NULL if there is none or it is not a string. */
const char *mi_find_text(const struct mi_value *parent, const char *name);

/* A deep copy of VALUE, without its siblings, in one block that the caller releases with free().
 * Returns NULL when out of memory. */
struct mi_value *mi_copy(const struct mi_value *value);

#ifdef __cplusplus
}
#endif

#endif
