/* The grammar of one line of MI output. Private to the library. */
#ifndef MI_SYNTAX_H
#define MI_SYNTAX_H

#include "mi_parser.h"

/* Where a record's parts are put. The caller owns both arrays. */
struct mi_storage {
    struct mi_value *values; /* room for mi_syntax_max_values() of them */
    char *text;              /* room for the line's length and one more */
};

/* An upper bound on the values that LINE can hold. */
size_t mi_syntax_max_values(const char *line, size_t length);

/* LINE has no line end, and LINE[LENGTH] is NUL. The record points into LINE and STORAGE. */
struct mi_record mi_syntax_parse(const char *line, size_t length, size_t max_depth,
                                 struct mi_storage storage);

/* An MI_INVALID record for a line that starts with these bytes, with its token if it has one. */
struct mi_record mi_syntax_reject(const char *line, size_t length, const char *problem);

#endif
