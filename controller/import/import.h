/* Reads an input in whichever format its content shows. */
#ifndef IMPORT_IMPORT_H
#define IMPORT_IMPORT_H

#include "import/format.h"

/* Add the job's source to its profile, as one more run. NATIVE is the format of bpsample's own
 * recordings, which is tried first. After a failure the profile is fit only to be destroyed. */
bool import_read(struct import_job *job, const struct import_format *native, struct error *err);

#endif
