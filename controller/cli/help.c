#include "cli/help.h"

#include "cli/option_table.h"

#include <string.h>

#define HELP_COLUMN 24
#define LINE_WIDTH 80

/* Finish a line of which USED columns are printed, wrapping HELP at spaces. */
static void print_help(FILE *out, int used, const char *help)
{
    const size_t room = LINE_WIDTH - HELP_COLUMN;
    for (; *help; used = 0) {
        size_t length = strlen(help);
        const char *space = length > room ? memrchr(help, ' ', room) : NULL;
        if (space)
            length = (size_t)(space - help);
        fprintf(out, "%*s%.*s\n", HELP_COLUMN - used, "", (int)length, help);
        help += length + (space != NULL);
    }
}

static void print_options(FILE *out, enum option_use first, enum option_use last)
{
    for (const struct option_row *row = option_rows; row < option_rows + option_row_count; row++) {
        if (row->use < first || row->use > last)
            continue;
        int used = row->letter ? fprintf(out, "  -%c, ", row->letter) : fprintf(out, "      ");
        used += fprintf(out, "--%s %s", row->name, row->value ? row->value : "");
        if (used >= HELP_COLUMN) {
            fputc('\n', out);
            used = 0;
        }
        print_help(out, used, row->help);
    }
}

static void print_reports(FILE *out)
{
    static const char *const arguments[] = {
        [REPORT_ARGUMENT_NONE] = "",
        [REPORT_ARGUMENT_ROWS] = "[=N]",
        [REPORT_ARGUMENT_STEP] = "[=STEP]",
    };
    for (const struct report *kind = reports; kind < reports + report_count; kind++)
        print_help(out, fprintf(out, "      --%s%s", kind->option, arguments[kind->argument]),
                   kind->help);
}

void help_print(FILE *out)
{
    fputs("Usage: bpsample -p PID -f WHAT [OPTION...] [REPORT]\n"
          "       bpsample -p PID --heap [OPTION...] [REPORT]\n"
          "       bpsample {-f WHAT | --heap} [OPTION...] [REPORT] -- COMMAND [ARGUMENT...]\n"
          "       bpsample --remote SPEC {-f WHAT | --heap} [OPTION...] [REPORT]\n"
          "       bpsample [-i FILE...] [OPTION...] [REPORT]\n"
          "\n"
          "Sample who calls a function, or who keeps memory, in a running process. With a\n"
          "target, bpsample records, and then prints any report that was asked for. Without\n"
          "one, it reports. --alloc can stand in for --heap. An option that would have no\n"
          "effect is an error. 'man bpsample' has the details.\n"
          "\nTarget:\n",
          out);
    print_options(out, USE_TARGET, USE_TARGET);
    print_help(out, fprintf(out, "  -- COMMAND ..."), "launch this command, with no shell");
    fputs("\nWith --remote:\n", out);
    print_options(out, USE_REMOTE, USE_REMOTE);
    fputs("\nRecording:\n", out);
    print_options(out, USE_RECORDING, USE_RECORDING);
    fputs("\nReports (one at a time, to standard output):\n", out);
    print_reports(out);
    fputs("\nOptions of reports:\n", out);
    print_options(out, USE_REPORT, USE_CHARGES);
    fputs("\nGeneral:\n", out);
    print_options(out, USE_GENERAL, USE_GENERAL);
    fputs("\nExamples:\n"
          "  bpsample -p 1234 -f xmlNewText -n 1000    sample until Ctrl-C\n"
          "  bpsample -p 1234 --heap -d 60 --leaks     name the stacks that keep growing\n"
          "  bpsample --folded > out.txt               input for a flame graph\n"
          "  bpsample -i valgrind.xml --leaks          Valgrind's records, grouped\n"
          "  bpsample -f malloc --top -- ./prog args   launch, record, then report\n"
          "\n"
          "Exit status: 0 for success, 1 for a failure, 2 for bad usage. A launched\n"
          "command's status is passed on; there, 125 is bpsample's own failure, 126 a\n"
          "command that cannot be run, and 127 one that is not found.\n",
          out);
}
