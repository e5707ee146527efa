/* What is typed on the command line. Each line of the input is one word of it. */
#include "targets.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "checks.h"
#include "cli/options.h"
#include "cli/values.h"
#include "engine/condition.h"
#include "symbols/match.h"
#include "symbols/resolve.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define MOST_WORDS 32

static void check_function(const char *what)
{
    const char *name = NULL;
    char *module = match_split_name(what, &name);
    if (module) {
        char *joined = alloc_printf("%s:%s", module, name);
        assert_true(*module);
        assert_string_equal(joined, what);
        free(joined);
        free(module);
    }
    uint64_t offset = 0;
    module = match_split_offset(what, &offset);
    assert_true(!module || (*module && what[strlen(module)] == '+'));
    free(module);

    size_t length = 0;
    unsigned line = 0;
    if (resolve_is_line(what, &length, &line)) {
        assert_true(length && what[length] == ':');
        assert_in_range(line, 1, INT_MAX);
    }
}

static void check_condition(const char *expression)
{
    struct error err;
    condition_names_variables(expression);
    if (!condition_check(expression, &err) || strpbrk(expression, "'\""))
        return;
    assert_null(strpbrk(expression, "\r\n"));
    assert_null(strstr(expression, " = "));
    assert_null(strstr(expression, "++"));
    assert_null(strstr(expression, "--"));
}

static void check_values(const char *text)
{
    struct error err;
    uint64_t value = 0;
    if (value_count(text, 1, INT_MAX, &value, &err))
        assert_in_range(value, 1, INT_MAX);
    if (value_time(text, MILLISECOND, &value, &err))
        assert_in_range(value, MILLISECOND, INT64_MAX);
    if (value_size(text, ENGINE_MAX_SAMPLE_BYTES, &value, &err))
        assert_in_range(value, 0, ENGINE_MAX_SAMPLE_BYTES);
}

static void check_followed(const struct followed_function *list, size_t count)
{
    for (const struct followed_function *each = list; each < list + count; each++) {
        assert_true(*each->what);
        assert_in_range(each->size_argument, 0, ENGINE_MAX_ARGUMENT);
        assert_in_range(each->count_argument, 0, ENGINE_MAX_ARGUMENT);
        assert_in_range(each->pointer_argument, 0, ENGINE_MAX_ARGUMENT);
        check_function(each->what);
    }
}

static void check_options(int count, char **words)
{
    struct options options;
    struct error err = { "" };
    if (options_parse(&options, count, words, &err)) {
        check_followed(options.sampling.allocs, options.sampling.alloc_count);
        check_followed(options.sampling.frees, options.sampling.free_count);
    } else {
        assert_true(*err.message);
    }
    options_clear(&options);
}

/* The C library compiles these patterns, and can be made to take any time over it. */
static bool takes_pattern(const char *word)
{
    return strstr(word, "--focus") || strstr(word, "--ignore") || strstr(word, "--wrapper");
}

void fuzz_probes(const char *bytes, size_t size)
{
    struct buffer text = { 0 };
    buffer_add(&text, bytes, size);
    check_condition(text.data);
    char *words[MOST_WORDS + 1] = { alloc_string("bpsample") };
    int count = 1;
    for (char *rest = text.data, *word; count < MOST_WORDS && (word = strsep(&rest, "\n"));) {
        if ((!*word && !rest) || takes_pattern(word))
            continue;
        /* A copy of its own lets the sanitizer see a read past its end. */
        word = words[count++] = alloc_string(word);
        check_function(word);
        check_condition(word);
        check_values(word);
    }
    check_options(count, words);
    while (count)
        free(words[--count]);
    buffer_clear(&text);
}
