#include "profile/packing.h"

#include <endian.h>
#include <math.h>
#include <string.h>

#define LONGEST_UINT 10
#define RAW_DOUBLE 1 /* no whole number is packed as an odd value */

static size_t put_uint(unsigned char *out, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        out[size++] = (unsigned char)(value | 0x80);
    out[size++] = (unsigned char)value;
    return size;
}

static size_t put_number(unsigned char *out, double value)
{
    if (fabs(value) <= 0x1p53 && (double)(int64_t)value == value)
        return put_uint(out, (uint64_t)fabs(value) << 2 | (value < 0 ? 2U : 0U));
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits = htole64(bits);
    out[0] = RAW_DOUBLE;
    memcpy(out + 1, &bits, sizeof bits);
    return 1 + sizeof bits;
}

void pack_uint(struct buffer *out, uint64_t value)
{
    unsigned char bytes[LONGEST_UINT];
    buffer_add(out, bytes, put_uint(bytes, value));
}

void pack_bytes(struct buffer *out, const void *bytes, size_t size)
{
    pack_uint(out, size);
    buffer_add(out, bytes, size);
}

void pack_number(struct buffer *out, double value)
{
    unsigned char bytes[LONGEST_UINT];
    buffer_add(out, bytes, put_number(bytes, value));
}

void pack_change(struct buffer *out, uint32_t stack, const struct weights *change)
{
    unsigned present = 0;
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        present |= change->of[i] != 0 ? WEIGHT_BIT(i) : 0;
    unsigned char bytes[(MEASURE_COUNT + 2) * LONGEST_UINT];
    size_t size = put_uint(bytes, stack);
    size += put_uint(bytes + size, present);
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        if (present & WEIGHT_BIT(i))
            size += put_number(bytes + size, change->of[i]);
    }
    buffer_add(out, bytes, size);
}

static uint64_t give_up(struct unpacker *in)
{
    in->failed = true;
    in->left = 0;
    return 0;
}

uint64_t unpack_uint(struct unpacker *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; in->left; shift += 7) {
        unsigned char byte = (unsigned char)*in->at++;
        in->left--;
        if (shift == 63 && byte > 1)
            break;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return give_up(in);
}

uint64_t unpack_below(struct unpacker *in, uint64_t limit)
{
    uint64_t value = unpack_uint(in);
    return value < limit ? value : give_up(in);
}

static struct unpacker take(struct unpacker *in, uint64_t size)
{
    if (size > in->left)
        size = give_up(in);
    struct unpacker part = { in->at, (size_t)size, in->failed };
    in->at += size;
    in->left -= (size_t)size;
    return part;
}

struct unpacker unpack_bytes(struct unpacker *in)
{
    return take(in, unpack_uint(in));
}

double unpack_number(struct unpacker *in)
{
    uint64_t head = unpack_uint(in);
    if (head % 2 == 0)
        return (double)(head >> 2) * (head & 2 ? -1 : 1);
    uint64_t bits = 0;
    struct unpacker raw = take(in, sizeof bits);
    if (head != RAW_DOUBLE || raw.failed)
        return (double)give_up(in);
    memcpy(&bits, raw.at, sizeof bits);
    bits = le64toh(bits);
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

uint32_t unpack_change(struct unpacker *in, size_t stack_count, struct weights *change)
{
    *change = (struct weights){ 0 };
    uint32_t stack = (uint32_t)unpack_below(in, stack_count);
    uint64_t present = unpack_uint(in);
    for (size_t i = 0; present; i++, present >>= 1) {
        double value = present & 1 ? unpack_number(in) : 0;
        if (i < MEASURE_COUNT)
            change->of[i] = value;
    }
    return stack;
}
