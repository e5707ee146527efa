/* Turning a mapping into a module, for space.c. */
#ifndef SYMBOLS_CATALOGUE_H
#define SYMBOLS_CATALOGUE_H

#include "symbols/internal.h"
#include "symbols/space.h"
#include "target/maps.h"

/* An image as a process has it. */
struct sighting {
    pid_t task;
    const struct memory *memory;
    const struct mapping *mapping; /* any of the file's */
    struct layout layout;
    uint64_t bias;
};

/* The module for it, opened if it is new. NULL if neither its file nor its memory can be read. */
struct module *catalogue_open(struct catalogue *catalogue, const struct sighting *sighting);

#endif
