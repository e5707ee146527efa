/* Where glibc's malloc keeps its own pointers. They lead to the headers of free chunks, and such a
 * header begins in the last word of the block before it. No symbols are needed. */
#ifndef SCAN_GLIBC_H
#define SCAN_GLIBC_H

#include "scan/pages.h"
#include "target/maps.h"

/* Add the state of each arena that lies in DATA to ARENAS. */
void glibc_find_arenas(struct pages *pages, size_t word_size, struct range data,
                       struct ranges *arenas);

/* Add the memory from which chunks are cut to HEAPS, and the threads' arenas in it to ARENAS. */
void glibc_find_heaps(struct pages *pages, size_t word_size, const struct maps *maps,
                      struct ranges *heaps, struct ranges *arenas);

/* Whether WORD, found at SOURCE and pointing into BLOCK, links one free chunk to another. */
bool glibc_is_link(struct pages *pages, size_t word_size, uint64_t source, uint64_t word,
                   struct range block);

#endif
