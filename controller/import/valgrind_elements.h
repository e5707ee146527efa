/* What the elements of Memcheck's XML mean. valgrind_xml.c finds them. */
#ifndef IMPORT_VALGRIND_ELEMENTS_H
#define IMPORT_VALGRIND_ELEMENTS_H

#include "import/valgrind_log.h"

#define ELEMENT_ROOT "valgrindoutput"

/* Empty elements that stand for the root's tags, where processes share a file. */
#define ELEMENT_START "output-starts"
#define ELEMENT_END "output-ends"

struct elements;

/* LOG gains what the elements say, and ERR the cause of a failure. Both are borrowed. */
struct elements *elements_create(struct valgrind_log *log, struct error *err);
void elements_destroy(struct elements *reader);

/* TEXT is what precedes the closing tag. After a failure, call neither again. */
bool elements_begin(struct elements *reader, const char *name);
bool elements_end(struct elements *reader, const char *name, const char *text);

#endif
