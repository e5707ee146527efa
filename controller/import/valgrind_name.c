#include "import/valgrind_name.h"

#include "base/alloc.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Without this, libiberty.h declares a basename() that conflicts with the C library's. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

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

static void remove_abi_tags(char *name)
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

/* For logs made with --demangle=no. Rust comes first, since its older names are valid C++ too. */
static char *demangle(const char *name)
{
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
        return NULL;
    char *text = rust_demangle(name, DMGL_NO_OPTS);
    return text ? text : cplus_demangle_v3(name, DMGL_ANSI);
}

char *valgrind_name(const char *name)
{
    bool is_internal = strncmp(name, "__GI_", 5) == 0 && name[5];
    char *text = alloc_string(is_internal ? name + 5 : name);
    cut_suffixes(text);
    char *demangled = demangle(text);
    if (demangled) {
        free(text);
        text = demangled;
    } else if (cut_parameters(text) && ends_with(text, strlen(text), ">")) {
        const char *start = skip_return_type(text);
        memmove(text, start, strlen(start) + 1);
    }
    remove_abi_tags(text);
    cut_hash(text);
    return text;
}
