/* A recording's framing, which blind mutation would nearly always break. */
#ifndef FUZZ_RECORDS_H
#define FUZZ_RECORDS_H

#include <stddef.h>
#include <stdint.h>

/* Make the checksums of each whole block right. */
void records_repair(uint8_t *bytes, size_t size);

/* Changes BYTES in place, and returns their new size, which is at most MOST. */
typedef size_t records_mutator(uint8_t *bytes, size_t size, size_t most);

/* Drop, repeat or MUTATE the one record that SEED chooses, and frame them all anew. Returns the new
 * size, or 0 if it has changed nothing. */
size_t records_mutate(uint8_t *bytes, size_t size, size_t most, unsigned seed,
                      records_mutator *mutate);

#endif
