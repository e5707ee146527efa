/* Tells UTF-16 and UTF-32 from other bytes, and turns them into UTF-8. */
#ifndef IMPORT_ENCODING_H
#define IMPORT_ENCODING_H

#include "base/buffer.h"

#define ENCODING_UTF8_MARK "\357\273\277"
#define ENCODING_SAMPLE_SIZE 4096

struct recoder;

/* For text that starts with HEAD, of ENCODING_SAMPLE_SIZE bytes if it has that many. *RECODER
 * becomes NULL if the bytes are to be left as they are. */
bool recoder_create(struct recoder **recoder, const char *head, size_t size, struct error *err);
void recoder_destroy(struct recoder *recoder);

/* Add BYTES to OUT as UTF-8, holding back a character that is not whole yet. */
bool recoder_add(struct recoder *recoder, const char *bytes, size_t size, struct buffer *out,
                 struct error *err);

bool recoder_holds_bytes(const struct recoder *recoder);

#endif
