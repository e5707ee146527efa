/* The frames of a process's return addresses, given the lines of its /proc/PID/maps.
 * Add the addresses and the mappings, resolve them once, and then look them up. */
#ifndef IMPORT_ADDRESS_BOOK_H
#define IMPORT_ADDRESS_BOOK_H

#include "import/format.h"

struct address_book;

struct address_book *address_book_create(void);
void address_book_destroy(struct address_book *book);

void address_book_add(struct address_book *book, uint64_t address);

/* False if LINE, which is trimmed, is no mapping. */
bool address_book_add_mapping(struct address_book *book, struct span line);

/* The first file that is mapped, which as a rule is the program; NULL if there is none. */
const char *address_book_program(const struct address_book *book);

/* Add the frames to the job's profile, and warn of those that get no name. */
void address_book_resolve(struct address_book *book, struct import_job *job);

/* One or more frame ids, innermost first. */
const uint32_t *address_book_frames(const struct address_book *book, uint64_t address,
                                    size_t *count);

#endif
