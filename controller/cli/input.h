/* Reads what -i and --base name, in any format. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "cli/options.h"
#include "profile/profile.h"

/* What the inputs of one report share. A zeroed one is ready. */
struct intake {
    struct buffer warnings; /* a line for each thing to tell the user */
    struct dump_namer *namer;
};

void intake_clear(struct intake *intake);

/* Add PATH, or standard input for "-", to PROFILE. After a failure PROFILE is fit only to be
 * destroyed. */
bool input_read(const struct options *options, const char *path, struct profile *profile,
                struct intake *intake, struct error *err);

/* Fail if the runs of PROFILE and its base count different things. Recordings always have calls in
 * common. */
bool input_check_units(const struct profile *profile, const struct selection *selection,
                       struct error *err);

#endif
