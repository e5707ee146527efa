/* Large tables that are read in no order spend their time on misses in the TLB. */
#ifndef BASE_HUGE_H
#define BASE_HUGE_H

#include <stddef.h>

/* Ask for huge pages behind TABLE, from malloc(), if it is large. Call it before filling TABLE. */
void huge_advise(void *table, size_t size);

#endif
