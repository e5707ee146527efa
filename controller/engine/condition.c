#include "engine/condition.h"

#include "base/alloc.h"

#include <ctype.h>
#include <string.h>

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

/* The length of the token at TEXT: a literal, a word, or an operator. */
static size_t token_length(const char *text)
{
    static const char *const operators[] = { "<<=", ">>=", "==", "!=", "<=", ">=", "++", "--" };
    size_t length = 1;
    if (*text == '"' || *text == '\'') {
        while (text[length] && text[length] != *text)
            length += text[length] == '\\' && text[length + 1] ? 2 : 1;
        return length + (text[length] != '\0');
    }
    if (is_word(*text)) {
        while (is_word(text[length]))
            length++;
        return length;
    }
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (strncmp(text, operators[i], strlen(operators[i])) == 0)
            return strlen(operators[i]);
    return length;
}

static bool is_among(const char *token, size_t length, const char *const *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(list[i]) == length && strncmp(token, list[i], length) == 0)
            return true;
    return false;
}

bool condition_check(const char *expression, struct error *err)
{
    static const char *const writers[] = { "=", "<<=", ">>=", "++", "--" };
    for (const char *at = expression; *at; at += token_length(at)) {
        if (is_among(at, token_length(at), writers, COUNT_OF(writers)))
            return error_set(
                err, "--if %s would assign to the target's state; compare with ==", expression);
        if (*at == '\n' || *at == '\r')
            return error_set(err, "--if takes an expression on one line");
    }
    return true;
}

bool condition_names_variables(const char *expression)
{
    static const char *const keywords[] = { "char",  "const", "double", "float",
                                            "int",   "long",  "signed", "unsigned",
                                            "short", "void",  "sizeof" };
    for (const char *at = expression; *at; at += token_length(at))
        if ((isalpha((unsigned char)*at) || *at == '_') &&
            !is_among(at, token_length(at), keywords, COUNT_OF(keywords)))
            return true;
    return false;
}
