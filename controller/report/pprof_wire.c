#include "report/pprof_wire.h"

#include "base/alloc.h"
#include "profile/packing.h"

#define ZLIB_CONST
#include <zlib.h>

#define TYPE_VARINT 0U
#define TYPE_BYTES 2U

#define GZIP_WINDOW (MAX_WBITS + 16)
#define MEMORY_LEVEL 8
#define CHUNK 16384

void wire_number(struct buffer *message, unsigned field, uint64_t value)
{
    if (!value)
        return;
    pack_uint(message, field << 3 | TYPE_VARINT);
    pack_uint(message, value);
}

void wire_bytes(struct buffer *message, unsigned field, const void *bytes, size_t size)
{
    pack_uint(message, field << 3 | TYPE_BYTES);
    pack_uint(message, size);
    buffer_add(message, bytes, size);
}

void wire_nest(struct buffer *message, unsigned field, struct buffer *part)
{
    wire_bytes(message, field, buffer_text(part), part->size);
    buffer_reset(part);
}

void wire_write_gzip(const struct buffer *message, FILE *out)
{
    z_stream stream = { .next_in = (const Bytef *)buffer_text(message) };
    int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY);
    alloc_checked(status == Z_OK ? &stream : NULL);
    size_t left = message->size;
    while (status == Z_OK && !ferror(out)) {
        if (!stream.avail_in) {
            stream.avail_in = left < CHUNK ? (uInt)left : CHUNK;
            left -= stream.avail_in;
        }
        Bytef packed[CHUNK];
        stream.next_out = packed;
        stream.avail_out = sizeof packed;
        status = deflate(&stream, left ? Z_NO_FLUSH : Z_FINISH);
        fwrite(packed, 1, sizeof packed - stream.avail_out, out);
    }
    deflateEnd(&stream);
}
