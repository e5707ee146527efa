/* Memcheck's XML, streamed through expat. */
#include "base/alloc.h"
#include "import/valgrind_elements.h"
#include "import/valgrind_scan.h"

#include <ctype.h>
#include <expat.h>
#include <inttypes.h>
#include <string.h>

#define MAX_TOKEN SOURCE_MAX_LINE /* an element's text, a tag or a comment */

struct reader {
    struct valgrind_log log;
    struct elements *elements;
    XML_Parser parser;
    struct error *err;
    bool has_failed;
    bool has_root;
    size_t pending;     /* bytes since the last tag */
    struct buffer text; /* of the current element */
};

static void check(struct reader *reader, bool ok)
{
    if (ok)
        return;
    reader->has_failed = true;
    XML_StopParser(reader->parser, XML_FALSE);
}

static void XMLCALL on_start(void *data, const XML_Char *name, const XML_Char **attributes)
{
    (void)attributes;
    struct reader *reader = data;
    buffer_reset(&reader->text);
    reader->pending = 0;
    if (!reader->has_failed)
        check(reader, elements_begin(reader->elements, name));
}

static void XMLCALL on_end(void *data, const XML_Char *name)
{
    struct reader *reader = data;
    struct buffer *text = &reader->text;
    while (text->size && text->data[text->size - 1] == ' ')
        text->data[--text->size] = '\0';
    if (!reader->has_failed)
        check(reader, elements_end(reader->elements, name, buffer_text(text)));
    buffer_reset(text);
    reader->pending = 0;
}

/* White space shrinks to one space, as an editor may have wrapped or indented the text. */
static void XMLCALL on_text(void *data, const XML_Char *bytes, int size)
{
    struct buffer *text = &((struct reader *)data)->text;
    for (int i = 0; i < size; i++) {
        if (!isspace((unsigned char)bytes[i]))
            buffer_add(text, &bytes[i], 1);
        else if (text->size && text->data[text->size - 1] != ' ')
            buffer_add(text, " ", 1);
    }
}

/* Without a document type there are no entities, whether external or swelling. */
static void XMLCALL on_doctype(void *data, const XML_Char *name, const XML_Char *system,
                               const XML_Char *public, int has_subset)
{
    (void)name, (void)system, (void)public, (void)has_subset;
    struct reader *reader = data;
    check(reader, error_set(reader->err, "a DOCTYPE could define entities, and Valgrind writes "
                                         "none; remove it"));
}

/* Each process that shares a file closes the root element, and each new program opens another.
 * Those tags become empty elements, so that expat sees one document. */
static void rewrite(struct reader *reader, const char *line, struct buffer *out)
{
    buffer_reset(out);
    for (const char *at = line; *at;) {
        size_t length = 1 + strcspn(at + 1, "<");
        const char *close = memchr(at, '>', length);
        size_t tag = close ? (size_t)(close - at) + 1 : 0;
        bool opens = strncmp(at, "<" ELEMENT_ROOT, strlen("<" ELEMENT_ROOT)) == 0;
        const char *mark = NULL;
        if (strncmp(at, "<?xml ", 6) == 0)
            mark = "";
        else if (strncmp(at, "</" ELEMENT_ROOT, strlen("</" ELEMENT_ROOT)) == 0)
            mark = "<" ELEMENT_END "/>";
        else if (opens && reader->has_root)
            mark = "<" ELEMENT_START "/>";
        reader->has_root = reader->has_root || opens;
        if (mark && tag)
            buffer_add(out, mark, strlen(mark));
        else
            tag = 0;
        buffer_add(out, at + tag, length - tag);
        at += length;
    }
}

static bool feed(struct reader *reader, const struct buffer *bytes)
{
    if (reader->pending > MAX_TOKEN)
        return error_set(reader->err, "there is no tag in %zu MiB", MAX_TOKEN >> 20);
    reader->pending += bytes->size;
    if (XML_Parse(reader->parser, buffer_text(bytes), (int)bytes->size, XML_FALSE) == XML_STATUS_OK)
        return true;
    if (!reader->has_failed)
        error_set(reader->err, "malformed XML: %s",
                  XML_ErrorString(XML_GetErrorCode(reader->parser)));
    return false;
}

static bool parse(struct reader *reader, struct source *source)
{
    struct buffer recoded = { 0 };
    struct buffer bytes = { 0 };
    struct span line;
    enum source_result result = SOURCE_DATA;
    bool ok = true;
    while (ok && (result = source_line(source, &line, reader->err)) == SOURCE_DATA) {
        buffer_reset(&recoded);
        scan_recode(line, &recoded);
        rewrite(reader, buffer_text(&recoded), &bytes);
        buffer_add(&bytes, "\n", source_line_was_ended(source));
        ok = feed(reader, &bytes) || error_wrap(reader->err, "cannot read %.500s: line %" PRIu64,
                                                source_name(source), source_line_number(source));
    }
    buffer_clear(&recoded);
    buffer_clear(&bytes);
    return ok && result == SOURCE_END;
}

static bool read_xml(struct import_job *job, struct error *err)
{
    struct reader reader = { .log = { .job = job, .is_xml = true },
                             .parser = alloc_checked(XML_ParserCreate("UTF-8")),
                             .err = err };
    reader.elements = elements_create(&reader.log, err);
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
    bool ok = parse(&reader, job->source);
    /* This is never well-formed, but it makes expat hand over all that it has held back. */
    if (ok && XML_Parse(reader.parser, "", 0, XML_TRUE) != XML_STATUS_OK && reader.has_failed)
        ok = error_wrap(err, "cannot read %.500s: line %" PRIu64, source_name(job->source),
                        source_line_number(job->source));
    if (ok) {
        reader.log.is_cut = !reader.log.count || source_was_cut(job->source);
        for (size_t i = 0; i < reader.log.count; i++)
            reader.log.is_cut = reader.log.is_cut || !reader.log.processes[i]->has_ended;
        valgrind_log_finish(&reader.log, import_valgrind_xml.name);
    }
    XML_ParserFree(reader.parser);
    valgrind_log_clear(&reader.log);
    elements_destroy(reader.elements);
    buffer_clear(&reader.text);
    return ok;
}

static bool recognise(struct span head)
{
    size_t start = 0;
    while (start < head.size && isspace((unsigned char)head.at[start]))
        start++;
    return start < head.size && head.at[start] == '<' &&
           memmem(head.at, head.size, "<" ELEMENT_ROOT, strlen("<" ELEMENT_ROOT));
}

const struct import_format import_valgrind_xml = { "valgrind-xml", recognise, read_xml };
