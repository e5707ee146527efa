#include "import/valgrind_name.h"

#include "base/alloc.h"
#include "base/demangle.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define RUST_HASH_DIGITS 16

static bool ends_with(const char *text, size_t length, const char *end)
{
    return length >= strlen(end) && memcmp(text + length - strlen(end), end, strlen(end)) == 0;
}

static void cut_suffixes(char *name)
{
    static const char *const numbered[] = { ".part.", ".isra.",   ".constprop.", ".lto_priv.",
                                            ".llvm.", ".__uniq.", ".cold.",      ".specialized." };
    static const char *const plain[] = { " [clone ", "@@", "@GLIBC", "@CXXABI" };
    static const char *const last[] = { ".cold", ".localalias" };
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        char *at = strstr(name, plain[i]);
        if (at && at > name)
            *at = '\0';
    }
    for (size_t i = 0; i < COUNT_OF(numbered); i++) {
        char *at = strstr(name, numbered[i]);
        if (at && at > name && isdigit((unsigned char)at[strlen(numbered[i])]))
            *at = '\0';
    }
    for (size_t i = 0; i < COUNT_OF(last); i++) {
        if (*name && ends_with(name + 1, strlen(name + 1), last[i]))
            name[strlen(name) - strlen(last[i])] = '\0';
    }
}

static void cut_hash(char *name)
{
    size_t length = strlen(name);
    if (length <= RUST_HASH_DIGITS + strlen("::h"))
        return;
    size_t digits = length - RUST_HASH_DIGITS;
    if (ends_with(name, digits, "::h") &&
        strspn(name + digits, "0123456789abcdef") == RUST_HASH_DIGITS)
        name[digits - strlen("::h")] = '\0';
}

static bool cut_parameters(char *name)
{
    static const char *const qualifiers[] = { " &&", " &", " volatile", " const" };
    size_t at = strlen(name);
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        at -= ends_with(name, at, qualifiers[i]) ? strlen(qualifiers[i]) : 0;
    if (!ends_with(name, at, ")"))
        return false;
    size_t depth = 0;
    do {
        at--;
        depth += name[at] == ')';
        depth -= name[at] == '(';
    } while (at && depth);
    if (!at || name[at - 1] == ' ' || ends_with(name, at, "operator"))
        return false;
    name[at] = '\0';
    return true;
}

/* Only a template's name has a return type before it. */
static const char *skip_return_type(const char *name)
{
    const char *start = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (!depth && strncmp(at, "operator", 8) == 0 && !isalnum((unsigned char)at[8]) &&
            at[8] != '_')
            break;
        depth += (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
        if (!depth && *at == ' ' && strncmp(at, " const::", 8) != 0)
            start = at + 1;
    }
    return start;
}

char *valgrind_name(const char *name)
{
    bool is_internal = strncmp(name, "__GI_", 5) == 0 && name[5];
    char *text = alloc_string(is_internal ? name + 5 : name);
    cut_suffixes(text);
    char *demangled = demangle(text, false); /* for logs made with --demangle=no */
    if (demangled) {
        free(text);
        text = demangled;
    } else if (cut_parameters(text) && ends_with(text, strlen(text), ">")) {
        const char *start = skip_return_type(text);
        memmove(text, start, strlen(start) + 1);
    }
    demangle_remove_tags(text);
    cut_hash(text);
    return text;
}
