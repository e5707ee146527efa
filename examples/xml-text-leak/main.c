/* A shop's XML service. One of its request paths leaks text nodes; README.md shows how to find it.
 */
#include "../common/service.h"

#include <libxml/tree.h>
#include <stdio.h>

static void add_field(xmlNode *reply, const char *name, const char *value)
{
    xmlNode *field = xmlNewChild(reply, NULL, BAD_CAST name, NULL);
    xmlAddChild(field, xmlNewText(BAD_CAST value));
}

/* The bug: the reply gets a copy of the node's content, and nobody frees the node. */
static void add_highlight(xmlNode *reply, const char *words)
{
    xmlNode *text = xmlNewText(BAD_CAST words);
    if (text)
        xmlAddChild(reply, xmlNewCDataBlock(NULL, text->content, xmlStrlen(text->content)));
}

static void handle_status(xmlNode *reply, const char *id)
{
    add_field(reply, "ticket", id);
    xmlNewChild(reply, NULL, BAD_CAST "open", NULL);
}

static void handle_order(xmlNode *reply, const char *id)
{
    add_field(reply, "order", id);
    xmlNewChild(reply, NULL, BAD_CAST "accepted", NULL);
}

static void handle_search(xmlNode *reply, const char *id)
{
    add_field(reply, "query", id);
    for (int match = 1; match <= 5; match++) {
        char words[64];
        snprintf(words, sizeof words, "match %d for query %s", match, id);
        add_highlight(reply, words);
    }
}

static const struct route {
    unsigned percent;
    void (*handle)(xmlNode *reply, const char *id);
} routes[] = {
    { 50, handle_status },
    { 30, handle_order },
    { 20, handle_search },
};

static void serve_request(unsigned long number, unsigned draw)
{
    const struct route *route = routes;
    for (; draw >= route->percent; route++)
        draw -= route->percent;

    char id[24];
    snprintf(id, sizeof id, "%lu", number);
    xmlNode *reply = xmlNewNode(NULL, BAD_CAST "reply");
    route->handle(reply, id);
    xmlFreeNode(reply);
}

int main(int argc, char **argv)
{
    return service_run(argc, argv, serve_request);
}
