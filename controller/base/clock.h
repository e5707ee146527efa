/* Time in nanoseconds. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

/* Monotonic. */
uint64_t clock_now(void);

/* Milliseconds from now until DEADLINE, rounded up, as poll() wants them; 0 if it has passed. */
int clock_timeout(uint64_t deadline);

void clock_sleep(uint64_t duration);

#endif
