/* A service that reads XML messages. An error path leaks parsers; README.md shows how to find it.
 */
#include "../common/service.h"

#include <expat.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static unsigned long accepted;
static unsigned long rejected;

static bool parse(XML_Parser parser, const char *message)
{
    return XML_Parse(parser, message, (int)strlen(message), XML_TRUE) == XML_STATUS_OK;
}

static void read_heartbeat(const char *message)
{
    XML_Parser parser = XML_ParserCreate(NULL);
    if (!parser)
        return;
    bool well_formed = parse(parser, message);
    XML_ParserFree(parser);
    if (well_formed)
        accepted++;
    else
        rejected++;
}

/* The bug: the early return skips XML_ParserFree. */
static void read_upload(const char *message)
{
    XML_Parser parser = XML_ParserCreate(NULL);
    if (!parser)
        return;
    if (!parse(parser, message)) {
        rejected++;
        return;
    }
    XML_ParserFree(parser);
    accepted++;
}

static void serve_request(unsigned long number, unsigned draw)
{
    char message[80];
    if (draw < 60) {
        snprintf(message, sizeof message, "<heartbeat n='%lu'/>", number);
        read_heartbeat(message);
    } else {
        /* One upload in four arrives cut short. */
        snprintf(message, sizeof message, "<upload n='%lu'>%s", number,
                 draw < 90 ? "</upload>" : "");
        read_upload(message);
    }
}

int main(int argc, char **argv)
{
    int status = service_run(argc, argv, serve_request);
    if (status == 0)
        printf("%lu accepted, %lu rejected\n", accepted, rejected);
    return status;
}
