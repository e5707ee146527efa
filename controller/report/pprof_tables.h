/* The tables of a profile.proto that samples refer to: strings, mappings, functions and locations.
 * Ids count up from 1 in the order of the entries, which Parca insists on. */
#ifndef REPORT_PPROF_TABLES_H
#define REPORT_PPROF_TABLES_H

#include "profile/profile.h"

struct pprof_tables;

/* PROFILE is borrowed. */
struct pprof_tables *pprof_tables_create(const struct profile *profile);
void pprof_tables_destroy(struct pprof_tables *tables);

/* The index of TEXT, which is clean. */
uint32_t pprof_text(struct pprof_tables *tables, const char *text);

/* The index of one of the profile's strings, once cleaned. */
uint32_t pprof_string(struct pprof_tables *tables, uint32_t string);

/* Pack into IDS the locations from NODE of the profile's trie to the root. */
void pprof_add_stack(struct pprof_tables *tables, uint32_t node, struct buffer *ids);

/* The id of a location that has only NAME, which is clean. */
uint32_t pprof_named_location(struct pprof_tables *tables, const char *name);

/* Add the tables to PROFILE, a Profile message, after the last of the calls above. */
void pprof_tables_encode(const struct pprof_tables *tables, struct buffer *profile);

#endif
