/* From Valgrind's names of functions to those that recordings use. */
#ifndef IMPORT_VALGRIND_NAME_H
#define IMPORT_VALGRIND_NAME_H

/* NAME demangled, with no return type, parameters, version, suffix or hash. The caller frees it. */
char *valgrind_name(const char *name);

#endif
