/* A launched command inherits bpsample's descriptors and signal dispositions, so nothing here
 * touches them on the way to record_main(). */
#include "cli/help.h"
#include "cli/message.h"
#include "cli/options.h"
#include "cli/record.h"
#include "cli/reporting.h"
#include "target/launch.h"

#include <stdlib.h>
#include <unistd.h>

#define EXIT_USAGE 2

static int fail(int status, const struct error *err)
{
    message("%s", err->message);
    return status;
}

static int run(const struct options *options)
{
    struct error err;
    if (options->help || options->version) {
        reporting_prepare_output();
        if (options->help)
            help_print(stdout);
        else
            puts("bpsample " BPSAMPLE_VERSION);
        return reporting_finish_output(&err) ? EXIT_SUCCESS : fail(EXIT_FAILURE, &err);
    }
    if (options->has_report && options->report.kind->is_binary && isatty(STDOUT_FILENO)) {
        error_set(&err, "--%s is binary, and standard output is a terminal; redirect it",
                  options->report.kind->option);
        return fail(options->command ? LAUNCH_OWN_FAILURE : EXIT_FAILURE, &err);
    }
    if (options_have_target(options))
        return reporting_check_base(options, &err)
                   ? record_main(options)
                   : fail(options->command ? LAUNCH_OWN_FAILURE : EXIT_FAILURE, &err);
    return report_inputs(options, &err) ? EXIT_SUCCESS : fail(EXIT_FAILURE, &err);
}

int main(int argc, char **argv)
{
    struct options options;
    struct error err;
    int status = options_parse(&options, argc, argv, &err) ? run(&options) : fail(EXIT_USAGE, &err);
    options_clear(&options);
    return status;
}
